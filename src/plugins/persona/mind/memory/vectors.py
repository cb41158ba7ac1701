"""Finding memories by their embeddings, and joining that with what the words found."""

import math
import threading
from array import array
from collections.abc import Iterable, Sequence
from heapq import nlargest, nsmallest
from operator import mul
from typing import NamedTuple

from persona.mind.memory.index import Hit

_RESCORED = 100
_SAMPLE = 32
_STANDS_OUT = 0.55  # of the way from an ordinary memory's similarity to 1
_UNRELATED = 0.35  # assumed while there are too few memories to tell
_MEANING_WEIGHT = 0.3


class _Packed(NamedTuple):
    signs: int
    values: "array[int]"
    """A byte for each dimension, a quarter of what floats take."""
    length: float


class Vectors:
    """Thread-safe. Only vectors of the query's size are compared with it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._vectors: dict[int, _Packed] = {}

    def __len__(self) -> int:
        return len(self._vectors)

    def __contains__(self, key: int) -> bool:
        return key in self._vectors

    def add(self, key: int, vector: Sequence[float]) -> None:
        packed = _pack(vector)
        with self._lock:
            self._vectors[key] = packed

    def remove(self, key: int) -> None:
        with self._lock:
            self._vectors.pop(key, None)

    def nearest(
        self, query_vector: Sequence[float], limit: int, also: Iterable[int] = ()
    ) -> list[Hit]:
        """The nearest by cosine, best first, and those in `also` however far they are."""
        query, size = _pack(query_vector), len(query_vector)
        with self._lock:
            stored = {key: each for key, each in self._vectors.items() if len(each.values) == size}
        distances = {key: (each.signs ^ query.signs).bit_count() for key, each in stored.items()}
        close = nsmallest(max(_RESCORED, limit), distances, key=distances.__getitem__)
        wanted = [key for key in also if key in stored]
        sample = list(stored)[:: len(stored) // _SAMPLE + 1]
        cosines = {key: _cosine(query, stored[key]) for key in {*close, *wanted, *sample}}
        # Models differ in how alike they find unrelated texts, so that is measured.
        usual = sorted(cosines[key] for key in sample)
        ordinary = usual[len(usual) // 2] if len(usual) >= 5 else _UNRELATED
        bar = ordinary + (1 - ordinary) * _STANDS_OUT
        chosen = {*nlargest(limit, close, key=cosines.__getitem__), *wanted}
        return _best_first(Hit(key, cosines[key], cosines[key] >= bar) for key in chosen)


def fuse(word_hits: Sequence[Hit], vector_hits: Sequence[Hit], limit: int) -> list[Hit]:
    """One ranking from both. A memory fits if it does in either."""
    if not vector_hits:
        return list(word_hits[:limit])
    best = max((hit.score for hit in word_hits), default=0.0) or 1.0
    scores = {hit.key: (1 - _MEANING_WEIGHT) * hit.score / best for hit in word_hits}
    far, near = min(hit.score for hit in vector_hits), max(hit.score for hit in vector_hits)
    for hit in vector_hits:
        closeness = (hit.score - far) / (near - far) if near > far else 1.0
        scores[hit.key] = scores.get(hit.key, 0.0) + _MEANING_WEIGHT * closeness
    fitting = {hit.key for hit in (*word_hits, *vector_hits) if hit.fits}
    return _best_first(Hit(key, score, key in fitting) for key, score in scores.items())[:limit]


def _best_first(hits: Iterable[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: (hit.score, hit.key), reverse=True)


def _pack(vector: Sequence[float]) -> _Packed:
    scale = 127 / (max(map(abs, vector), default=0.0) or 1.0)
    values = array("b", [round(value * scale) for value in vector])
    signs = int("0" + "".join(["1" if value > 0 else "0" for value in vector]), 2)
    return _Packed(signs, values, math.hypot(*values) or 1.0)


def _cosine(first: _Packed, second: _Packed) -> float:
    product: int = sum(map(mul, first.values, second.values))
    return product / (first.length * second.length)
