"""Finding the words of `lexicon.txt` in a text, with no word segmenter."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from persona.mind.emotion import Emotion


class Hit(NamedTuple):
    word: str
    start: int
    emotion: Emotion
    weight: int


def hits_in(text: str) -> Iterator[Hit]:
    """From left to right, the longest entry at each place. The text must be folded."""
    start = 0
    while start < len(text):
        word = _word_at(text, start)
        if entry := _entries().get(word):
            rival = _word_at(text, start + 1)
            weightier = (other := _entries().get(rival)) and other[1] > entry[1]
            if weightier and len(rival) >= len(word):  # 好难过 is 难过, not 好难
                start += 1
                continue
            yield Hit(word, start, *entry)
        start += len(word) or 1


def _word_at(text: str, start: int) -> str:
    lengths = _lengths().get(text[start : start + 1], ())
    candidates = (text[start : start + length] for length in lengths)
    return next((w for w in candidates if w in _entries() and _is_whole(text, start, w)), "")


def _is_whole(text: str, start: int, word: str) -> bool:
    """`emo` is not in `demo`, nor `233` in `12330`, while `hhh` is in `hhhhh`."""
    if not (word.isascii() and word.isalnum()):
        return True
    end = start + len(word)
    around = text[max(start - 1, 0) : start] + text[end : end + 8].lstrip(word[-2:])[:1]
    return not any(char.isascii() and char.isalnum() for char in around)


@cache
def _entries() -> dict[str, tuple[Emotion, int] | None]:
    entries: dict[str, tuple[Emotion, int] | None] = {}
    meaning = None
    for line in (files(__package__) / "lexicon.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("= "):
            _, name, weight = line.split()
            meaning = (Emotion(name), int(weight)) if int(weight) else None
        elif not line.startswith("#"):
            entries |= dict.fromkeys(line.split(), meaning)
    return entries


@cache
def _lengths() -> dict[str, list[int]]:
    """For each first character, the lengths worth trying, longest first."""
    lengths: dict[str, set[int]] = {}
    for word in _entries():
        lengths.setdefault(word[0], set()).add(len(word))
    return {first: sorted(found, reverse=True) for first, found in lengths.items()}
