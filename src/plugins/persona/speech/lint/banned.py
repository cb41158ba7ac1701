"""The operator's never-sent words. Unlike every other rule, this one has no exemptions."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from persona.core.text import one_line
from persona.speech.lint.findings import BANNED_WORD, Finding, found
from persona.speech.lint.spelling import fold

_INVISIBLE_CATEGORIES = {"Cc", "Cf", "Mn", "Me"}
_BLANK_FILLERS = "\u115f\u1160\u2800"  # Unicode calls them letters or symbols; they draw nothing.


class BannedWords:
    def __init__(self, words: Iterable[str]) -> None:
        self._by_letters = {
            letters: word for word in words if (letters := _plain(word).replace(" ", ""))
        }

    def check(self, text: str) -> Iterator[Finding]:
        if not self._by_letters:
            return
        plain = _plain(text)
        squeezed = plain.replace(" ", "")
        for letters, word in self._by_letters.items():
            if letters in squeezed and (letters in plain or _is_spaced_out(letters, plain)):
                yield found(BANNED_WORD, word)


def _is_spaced_out(letters: str, text: str) -> bool:
    """Latin words that merely meet do not count: "this book" does not say "sb"."""
    before = "(?<![a-z])" if letters[0].isascii() and letters[0].isalpha() else ""
    after = "(?![a-z])" if letters[-1].isascii() and letters[-1].isalpha() else ""
    spaced = " ?".join(map(re.escape, letters))
    return re.search(before + spaced + after, text) is not None


def _plain(text: str) -> str:
    # Normalising a whole string is quadratic in a run of combining marks, so go by character.
    return one_line("".join(map(_plain_character, text)))


@lru_cache(maxsize=8192)
def _plain_character(character: str) -> str:
    if character.isspace():
        return " "
    parts = unicodedata.normalize("NFKC", character).casefold()
    return fold("".join(filter(_is_visible, parts)))


def _is_visible(character: str) -> bool:
    return (
        unicodedata.category(character) not in _INVISIBLE_CATEGORIES
        and character not in _BLANK_FILLERS
    )
