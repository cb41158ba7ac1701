import random

import pytest

from persona.mind.memory.index import Hit
from persona.mind.memory.vectors import Vectors, fuse


@pytest.fixture
def stored():
    rng, vectors = random.Random(1), Vectors()
    raw = [[rng.gauss(0, 1) for _ in range(128)] for _ in range(600)]
    for key, vector in enumerate(raw):
        vectors.add(key, vector)
    return vectors, raw


def test_the_nearest_is_found_and_only_it_fits(stored):
    vectors, raw = stored
    hits = vectors.nearest([a + b / 2 for a, b in zip(raw[7], raw[8], strict=True)], 3)
    assert [(hit.key, hit.fits) for hit in hits[:2]] == [(7, True), (8, False)]
    assert hits[0].score == pytest.approx(0.89, abs=0.05)


def test_named_keys_are_scored_however_far(stored):
    vectors, raw = stored
    hits = vectors.nearest([-value for value in raw[7]], 2, also=[7, 9999])
    assert (len(hits), hits[-1].key, hits[-1].score) == (3, 7, pytest.approx(-1))


def test_removed_vectors_and_those_of_another_size_are_not_found(stored):
    vectors, raw = stored
    vectors.remove(7)
    assert vectors.nearest(raw[7], 1)[0].key != 7
    assert vectors.nearest([1.0, 0.0], 5) == []


def test_fusing_favours_what_both_found_and_keeps_either_fit():
    by_words = [Hit(1, 1.0, True), Hit(2, 0.9, False)]
    by_meaning = [Hit(3, 0.9, True), Hit(2, 0.8, False), Hit(1, 0.1, False)]
    fused = fuse(by_words, by_meaning, 5)
    assert [(hit.key, hit.fits) for hit in fused] == [(2, False), (1, True), (3, True)]
    assert fuse(by_words, [], 1) == by_words[:1]
