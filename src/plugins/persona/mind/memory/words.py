"""The terms by which a text is found: its words, their meanings, and pairs of characters."""

from collections.abc import Iterator
from itertools import pairwise

from persona.core.folding import fold
from persona.core.lazy import lazy_pattern
from persona.core.text import HAN
from persona.mind.memory import dictionary
from persona.mind.memory.vocabulary import KINDS, MEANING, STOP_WORDS, TOPIC_CHARACTERS

TERMS_VERSION = 2
"""Stored output of `terms` is stale once this has changed."""

_MAX_CHARACTERS = 2000
_RUN = lazy_pattern(rf"([{HAN}]+)|\d+|[^\W\d_{HAN}]+")


def terms(text: str) -> str:
    """A text's terms, each once, with spaces between them. They reveal the text, so erase both."""
    found: list[str] = []
    for phrase in phrases(fold(text[:_MAX_CHARACTERS])):
        for word in phrase:
            for sense in () if word in STOP_WORDS else senses(word):
                found += (sense, *KINDS.get(sense, ()))
        found += pairs(phrase)
    return " ".join(dict.fromkeys(found))


def phrases(folded: str) -> Iterator[list[str]]:
    """The words of each stretch of one script."""
    for run in _RUN.finditer(folded):
        if run[1]:
            yield dictionary.cut(run[1])
        else:
            yield [run[0].lstrip("0") or "0"]  # 03月05日 is 3月5日


def senses(word: str) -> list[str]:
    """The word as its synonyms are written too, then what it is made of: 花生 of 花生酱."""
    if word in MEANING or word.isascii():
        return [MEANING.get(word, word)]
    parts = [part for part in word if part != word and (part in TOPIC_CHARACTERS or part in "吃喝")]
    if len(word) > 2:
        inner = dict.fromkeys((word[:2], word[-2:]))
        parts += [p for p in inner if p not in STOP_WORDS and dictionary.part_of_speech(p)]
    return [word, *(MEANING.get(part, part) for part in parts)]


def pairs(phrase: list[str]) -> list[str]:
    """Neighbouring characters, which find names and whatever else was cut wrongly."""
    if phrase[0].isascii():
        return []
    content = "".join(" " if word in STOP_WORDS else word for word in phrase)
    return [first + second for run in content.split() for first, second in pairwise(run)]
