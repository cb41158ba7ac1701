from random import Random

import pytest

from persona.speech.pace import Typist
from tests.support.clock import SkippingClock


async def wait_for(text, *, pace=1, already=0, second=False):
    clock = SkippingClock()
    typist = Typist(pace, clock, Random(1), heard_at=0)
    clock.elapsed = already
    if second:
        typist.sent()
    await typist.type(text)
    return sum(clock.slept)


async def test_longer_text_takes_longer_within_bounds():
    assert 0.4 <= await wait_for("嗯") < await wait_for("嗯" * 20) < await wait_for("嗯" * 999) == 5


async def test_time_spent_waiting_counts_as_typing():
    assert await wait_for("嗯" * 20, already=1) == pytest.approx(await wait_for("嗯" * 20) - 1)
    assert await wait_for("嗯" * 20, already=9) == 0


async def test_a_later_bubble_is_timed_from_the_last_send_and_needs_no_reading():
    assert 0 < await wait_for("嗯" * 20, already=9, second=True) < await wait_for("嗯" * 20)


@pytest.mark.parametrize("pace", [0, 0.5, 2])
async def test_pace_scales_the_wait(pace):
    assert await wait_for("早呀", pace=pace) == pytest.approx(pace * await wait_for("早呀"))
