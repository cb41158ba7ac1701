"""A message as recall reads it: sentences, what they ask, and which words could matter."""

import re
from dataclasses import dataclass
from itertools import pairwise

from persona.mind.memory import dictionary, words
from persona.mind.memory.folding import fold
from persona.mind.memory.vocabulary import ASPECTS, KINDS, MEANING, SMALL_TALK, STOP_WORDS

_MAX_CHARACTERS = 600
_MAX_SENTENCES = 12
_SENTENCE = re.compile(r"[^。!?;\n]+[。!?;\n]?")
_ASKS = re.compile(r"[?吗啥谁哪几咋]|什么|怎[么样]|多[少大高久重]|如何|来着|记得|是不是|有没有|没$")
_POINTS_BACK = re.compile(r"(?<![其吉])[他她它]|[那这][个位只家件事人]")

_SMALL_TALK_WEIGHT = 0.4
_PAIR_WEIGHT = 0.5
_COMMON, _RARE = 7.0, 11.5  # rarity at which a word starts to be a clue, and is a whole one
_WEAK_CLUE = 0.3


@dataclass(frozen=True)
class Sentence:
    terms: dict[str, float]
    """What it is searched by, with weights."""
    clues: dict[str, float]
    """Its words that could be the reason to recall something, from 0 to 1 by how telling."""
    names: frozenset[str]
    """Pairs of characters that no word accounts for."""
    asks: bool
    points_back: bool


def sentences(text: str) -> list[Sentence]:
    """Of a long text, those at both ends, which is where people put the point."""
    if len(text) > _MAX_CHARACTERS:
        text = text[: _MAX_CHARACTERS // 3] + "\n" + text[-_MAX_CHARACTERS * 2 // 3 :]
    found = [each for each in map(_read, _SENTENCE.findall(fold(text))) if each.terms]
    if len(found) > _MAX_SENTENCES:
        del found[_MAX_SENTENCES // 3 : -_MAX_SENTENCES * 2 // 3]
    return found


def _read(text: str) -> Sentence:
    terms: dict[str, float] = {}
    clues: dict[str, float] = {}
    names: set[str] = set()
    for phrase in words.phrases(text):
        for pair in words.pairs(phrase):
            terms.setdefault(pair, _PAIR_WEIGHT)
        for word in phrase:
            if word in SMALL_TALK:
                terms[word] = _SMALL_TALK_WEIGHT
            elif word not in STOP_WORDS:
                terms[words.meaning(word)] = 1.0
                clues[words.meaning(word)] = _telling(words.meaning(word))
        names.update(a + b for a, b in pairwise(phrase) if _could_be_name(a, b))
    return Sentence(
        terms, clues, frozenset(names), bool(_ASKS.search(text)), bool(_POINTS_BACK.search(text))
    )


def _could_be_name(first: str, second: str) -> bool:
    return (
        len(first) == len(second) == 1
        and not {first, second} & STOP_WORDS
        and second not in SMALL_TALK
        and (first not in SMALL_TALK or first in "大小")
    )


def _telling(word: str) -> float:
    if word in ASPECTS or word.isdigit():
        return _WEAK_CLUE
    if word in MEANING or word in KINDS:
        return 1.0
    rare = min(1.0, max(0.2, (dictionary.rarity(word) - _COMMON) / (_RARE - _COMMON)))
    if len(word) == 1:
        return rare * 0.5
    return rare if dictionary.is_noun(word) else rare * 0.8
