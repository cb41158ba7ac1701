"""A message as recall reads it: sentences, what they ask, and which words could matter."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from persona.core.folding import fold
from persona.mind.memory import dictionary, words
from persona.mind.memory.vocabulary import (
    ASPECTS,
    KIND_NAMES,
    KINDS,
    MEANING,
    SMALL_TALK,
    STOP_WORDS,
    TOPIC_CHARACTERS,
)

_MAX_CHARACTERS = 600
_MAX_SENTENCES = 12
_SENTENCE = re.compile(r"[^。!?;\n]+[。!?;\n]?")
_ASKS = re.compile(
    r"[?吗啥谁哪几咋]|什么|怎[么样]|多[少大高久重]|如何|来着|记得|(.)[不没]\1|[没呢]$"
)
_OF_SPEAKER = re.compile(r"[我咱俺](?![吗么不啊呀吧了?!。\s]{0,4}$)")  # not 你喜欢我吗
_POINTS_BACK = re.compile(r"(?<![其吉])[他她它]|[那这][个位只家件事人]")

_SMALL_TALK_WEIGHT = 0.4
_PAIR_WEIGHT = 0.5
_COMMON, _RARE = 7.0, 11.5  # rarity at which a word starts to be a clue, and is a whole one
_WEAK_CLUE = 0.3
_PART = 0.8
_TOPIC = 0.7
_FUNCTION_WORDS = frozenset("cdpruyeomqf")  # jieba's tags: conjunctions, adverbs and the like


class Clue(NamedTuple):
    telling: float
    """From 0 to 1."""
    parts: dict[str, float]
    """The same for the words inside it."""


@dataclass(frozen=True)
class Sentence:
    terms: dict[str, float]
    """What it is searched by, with weights."""
    clues: dict[str, Clue]
    """Its words that could be the reason to recall something."""
    names: frozenset[str]
    """Pairs of characters that no word accounts for."""
    asks: bool
    points_back: bool
    of_speaker: bool
    of_listener: bool


def sentences(text: str) -> list[Sentence]:
    """Of a long text, those at both ends, which is where people put the point."""
    if len(text) > _MAX_CHARACTERS:
        text = text[: _MAX_CHARACTERS // 3] + "\n" + text[-_MAX_CHARACTERS * 2 // 3 :]
    found = [
        each for each in map(_read, _SENTENCE.findall(fold(text))) if each.terms or each.points_back
    ]
    if len(found) > _MAX_SENTENCES:
        del found[_MAX_SENTENCES // 3 : -_MAX_SENTENCES * 2 // 3]
    return found


def has_topic(text: str) -> bool:
    """False for small talk, which is not worth an embedding: a model finds something near it."""
    return any(
        sum(clue.telling for clue in sentence.clues.values()) >= _TOPIC
        or (sentence.asks and sentence.of_speaker and bool(sentence.clues))
        for sentence in sentences(text)
    )


def _read(text: str) -> Sentence:
    terms: dict[str, float] = {}
    clues: dict[str, Clue] = {}
    names: set[str] = set()
    for phrase in words.phrases(text):
        for pair in words.pairs(phrase):
            terms.setdefault(pair, _PAIR_WEIGHT)
        for word in phrase:
            if word in SMALL_TALK:
                terms[word] = _SMALL_TALK_WEIGHT
            elif word not in STOP_WORDS:
                whole, *parts = words.senses(word)
                terms |= dict.fromkeys(parts, _PAIR_WEIGHT) | {whole: 1.0}
                clues[whole] = Clue(
                    _telling(whole), {part: _telling(part) * _PART for part in parts}
                )
        for first, second in pairwise(phrase):
            # 面试过了 is cut as 面, 试过, 了: a lone character may belong to its neighbour.
            lone, pair = min(first, second, key=len), first[-1] + second[0]
            if (
                len(lone) == 1
                and lone in clues
                and pair in terms
                and dictionary.part_of_speech(pair)
            ):
                clues[lone].parts[pair] = _telling(pair)
        names.update(a + b for a, b in pairwise(phrase) if _could_be_name(a, b))
    return Sentence(
        terms,
        clues,
        frozenset(names),
        asks=bool(_ASKS.search(text)),
        points_back=bool(_POINTS_BACK.search(text)),
        of_speaker=bool(_OF_SPEAKER.search(text)),
        of_listener=any(pronoun in text for pronoun in "你您"),
    )


def _could_be_name(first: str, second: str) -> bool:
    return (
        len(first) == len(second) == 1
        and not {first, second} & STOP_WORDS
        and second not in SMALL_TALK
        and (first not in SMALL_TALK or first in "大小")
    )


def _telling(word: str) -> float:
    if word in ASPECTS or word in SMALL_TALK or word.isdigit():
        return _WEAK_CLUE
    if word in MEANING or word in KINDS or word in KIND_NAMES or word in TOPIC_CHARACTERS:
        return 1.0
    rare = min(1.0, max(0.2, (dictionary.rarity(word) - _COMMON) / (_RARE - _COMMON)))
    if len(word) == 1:
        return rare * 0.5
    tag = dictionary.part_of_speech(word)
    if tag == "ns":  # places fill the news, but not chat
        return max(rare, 0.8)
    if tag in _FUNCTION_WORDS:
        return min(rare, _WEAK_CLUE)
    return rare if not tag or "n" in tag or tag == "j" else rare * 0.75
