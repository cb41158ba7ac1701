"""The fuzzer's targets without the fuzzer, so that they keep up with the parsers."""

from contextlib import suppress

import pytest

from benchmarks.fuzz.mutator import mutate
from benchmarks.fuzz.targets import TARGETS
from persona.core.errors import PersonaError


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_accepts_its_seeds_and_stands_their_mutations(name):
    for seed in TARGETS[name].seeds:
        data = seed.encode() if isinstance(seed, str) else seed
        TARGETS[name].check(data)
        for number in range(10):
            with suppress(PersonaError):
                TARGETS[name].check(mutate(data, ["名字", "name"], number) or data[: number * 99])
