"""Finding the memories that bear on a message, by their words. docs/recall.md has the method."""

import math
import threading
from array import array
from bisect import bisect_left, insort
from collections.abc import Iterable, Sequence
from heapq import nlargest
from typing import NamedTuple

from persona.mind.memory import words
from persona.mind.memory.fit import Entry, Judge
from persona.mind.memory.query import Sentence, sentences

_POSTINGS_READ = 6000  # for each sentence and index
_CANDIDATES = 60
_JUDGED = 20
_CONTEXT_CHARACTERS = 200

_USUAL_TERMS = 14
_LENGTH_PENALTY = 0.2
_ASIDE = 0.5  # what a statement weighs beside a question
_CONTEXT = 0.1
_CONTEXT_POINTED_AT = 0.4
_OF_THE_SPEAKER = 1.5
_LINK = 0.4
_ANSWERED = 0.8  # what is left of a term's weight after a result has matched it

_NEAR_THE_BEST = 0.5


class Hit(NamedTuple):
    key: int
    score: float
    """Orders one search's results, and means nothing beyond it."""
    fits: bool
    """The memory bears on the message, and does not merely share a word with it."""


class Index:
    """Thread-safe. Keys fit in 32 signed bits, and a higher one is taken for a newer memory."""

    def __init__(self, *, own: bool = False) -> None:
        """`own` marks memories about the character itself, which answer questions about 你."""
        self._own = own
        self._lock = threading.Lock()
        self._memories: dict[int, Entry] = {}
        # Most terms are in one memory only, and a bare key is far smaller than an array.
        self._postings: dict[str, int | array[int]] = {}

    def __len__(self) -> int:
        return len(self._memories)

    def add(self, key: int, text: str, weight: float = 1.0, *, terms: str | None = None) -> None:
        """Add or replace. With `terms`, as `words.terms` gave them, the text is not read."""
        if not -(2**31) <= key < 2**31:
            raise ValueError(f"key out of range: {key}")
        terms = words.terms(text) if terms is None else terms
        each = terms.split()
        brevity = 1 / (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * len(each) / _USUAL_TERMS)
        memory = Entry(f" {terms} ", weight, brevity, self._own)
        with self._lock:
            if key not in self._memories or self._memories[key].terms != memory.terms:
                self._unlist(key)
                self._list(key, each)
            self._memories[key] = memory

    def remove(self, key: int) -> None:
        with self._lock:
            self._unlist(key)

    def _list(self, key: int, terms: list[str]) -> None:
        for term in terms:
            keys = self._postings.get(term)
            if keys is None:
                self._postings[term] = key
            elif isinstance(keys, int):
                self._postings[term] = array("i", sorted((keys, key)))
            elif key > keys[-1]:
                keys.append(key)
            else:
                insort(keys, key)

    def _unlist(self, key: int) -> None:
        memory = self._memories.pop(key, None)
        for term in memory.terms.split() if memory else ():
            keys = self._postings[term]
            if isinstance(keys, int) or len(keys) == 1:
                del self._postings[term]
            else:
                del keys[bisect_left(keys, key)]

    def _keys(self, term: str) -> Sequence[int]:
        keys = self._postings.get(term, ())
        return (keys,) if isinstance(keys, int) else keys

    def _candidates(self, weights: dict[str, float]) -> dict[int, Entry]:
        """Rare terms are read in full, and common ones from their newest end."""
        totals: dict[int, float] = {}
        with self._lock:
            unread = _POSTINGS_READ
            for term in sorted(weights, key=lambda term: len(self._keys(term))):
                keys, weight = self._keys(term)[-max(unread // 2, 1) :], weights[term]
                unread -= len(keys)
                for key in keys:
                    totals[key] = totals.get(key, 0.0) + weight
            memories = self._memories
            best = nlargest(
                _CANDIDATES, totals, key=lambda key: (totals[key] * memories[key].weight, key)
            )
            return {key: memories[key] for key in best}


class _Shelf:
    """Several indexes read as one, for the length of a search."""

    def __init__(self, indexes: Sequence[Index]) -> None:
        self._indexes = indexes
        self.size = sum(map(len, indexes))
        self.seen: dict[int, Entry] = {}

    def count(self, term: str) -> int:
        return sum(len(index._keys(term)) for index in self._indexes)

    def weigh(self, terms: dict[str, float]) -> dict[str, float]:
        """Times their IDF. The store is padded, so that a term in its only memory is still rare."""
        return {
            term: weight * math.log(1 + (self.size + 20) / (count + 0.5))
            for term, weight in terms.items()
            if (count := self.count(term))
        }

    def match(self, weights: dict[str, float]) -> dict[int, list[str]]:
        """The likeliest memories, and which of the terms each has."""
        found: dict[int, Entry] = {}
        for index in self._indexes:
            found |= index._candidates(weights)
        self.seen |= found
        spaced = [(term, f" {term} ") for term in weights]
        return {
            key: [term for term, needle in spaced if needle in memory.terms]
            for key, memory in found.items()
        }

    def score(self, key: int, terms: Iterable[str], weights: dict[str, float]) -> float:
        memory = self.seen[key]
        return sum(map(weights.__getitem__, terms)) * memory.brevity * memory.weight


class _Answers:
    """The memories for one sentence, handed out best first."""

    def __init__(
        self, shelf: _Shelf, sentence: Sentence, context: list[Sentence], speaker: list[str]
    ) -> None:
        self._shelf = shelf
        self._speaker = speaker if sentence.of_speaker else []
        share = _CONTEXT_POINTED_AT if sentence.points_back else _CONTEXT
        earlier = {term: share for line in context for term in (*line.clues, *line.names)}
        earlier |= dict.fromkeys(self._speaker, _CONTEXT)
        self._weights = shelf.weigh(earlier | sentence.terms)
        self._matches = shelf.match(self._weights)
        self._scores = {key: self._score(key) for key in self._matches}
        self.best = max(self._scores.values(), default=0.0)
        self._fitting = self._passed_by(Judge(shelf.size, shelf.count, sentence, context))

    def _passed_by(self, judge: Judge) -> set[int]:
        scores, seen = self._scores, self._shelf.seen
        passed = [
            key
            for key in nlargest(_JUDGED, scores, key=scores.__getitem__)
            if judge.fits(seen[key])
        ]
        return {key for key in passed if scores[key] >= scores[passed[0]] * _NEAR_THE_BEST}

    def _score(self, key: int) -> float:
        terms = self._matches[key]
        score = self._shelf.score(key, terms, self._weights)
        return score * _OF_THE_SPEAKER if any(name in terms for name in self._speaker) else score

    def ranked(self, limit: int) -> list[Hit]:
        hits: list[Hit] = []
        left = dict(self._scores)
        ceiling = self.best
        while left and len(hits) < limit:
            key = max(left, key=lambda key: (left[key], key))
            ceiling = min(ceiling, left.pop(key))
            hits.append(Hit(key, ceiling, key in self._fitting))
            # What is still unanswered now counts for more.
            for term in self._matches[key]:
                self._weights[term] *= _ANSWERED
            if len(hits) == 1:
                left = dict.fromkeys(self._follow(key), 0.0)
            left = {key: self._score(key) for key in left}
        return hits

    def _follow(self, first: int) -> list[int]:
        """Add what the best memory leads to: from 表哥叫李明 to what is known of 李明."""
        shelf = self._shelf
        others = [term for term in shelf.seen[first].terms.split() if term not in self._weights]
        links = shelf.weigh({term: _LINK for term in others if shelf.count(term) > 1})
        damping = min(1.0, 3 / max(len(links), 1))
        self._weights |= {term: weight * damping for term, weight in links.items()}
        self._matches |= shelf.match(self._weights)
        return [key for key in self._matches if key != first]


def search(
    indexes: Sequence[Index], query: str, limit: int, context: str = "", speaker: str = ""
) -> list[Hit]:
    """The best memories that share any term with the query.

    `context` is the lines before it, and `speaker` the name by which memories know its 我.
    """
    shelf = _Shelf(indexes)
    if not shelf.size or limit <= 0:
        return []
    said, earlier = sentences(query), sentences(context[-_CONTEXT_CHARACTERS:])
    name = [term for term in words.terms(speaker).split() if len(term) > 1]
    answers = [_Answers(shelf, sentence, earlier, name) for sentence in said]
    best = max((each.best for each in answers), default=0.0)
    anything_asked = any(sentence.asks for sentence in said)
    scores: dict[int, float] = {}
    fitting: set[int] = set()
    for sentence, each in zip(said, answers, strict=True):
        if each.best <= 0:
            continue
        # Halfway to level, so that a wordy sentence does not crowd out a short one.
        scale = (_ASIDE if anything_asked and not sentence.asks else 1) / (each.best * best) ** 0.5
        for hit in each.ranked(limit):
            scores[hit.key] = max(scores.get(hit.key, 0.0), hit.score * scale)
            if hit.fits:
                fitting.add(hit.key)
    ranked = nlargest(limit, scores, key=scores.__getitem__)
    return [Hit(key, scores[key], key in fitting) for key in ranked]
