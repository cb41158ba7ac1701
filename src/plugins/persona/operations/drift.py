"""Whether the character still talks as it did, and as its examples do."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from persona.character.examples import catchphrases, examples
from persona.conversation.parts import Parts
from persona.core.log import logger
from persona.core.outlet import Outlet
from persona.mind.corrections import CorrectionTimes
from persona.speech.shifts import FEWEST_LINES, Measure, against_earlier, against_examples, share
from persona.store.locks import Busy
from persona.store.speech_samples import linted_turns, own_lines
from persona.store.states import State

_RECENT = timedelta(days=7)
_MOST_RECENT, _MOST_LINES = 300, 3300
_FEWEST_TURNS = 30
_CHECK_AT = timedelta(hours=21)  # the warning makes a phone buzz


class _Warned(State):
    key = "drift"

    checked: date | None = None
    seen: dict[str, date] = {}


@dataclass(frozen=True)
class Drift:
    recent: int
    earlier: int
    examples: int
    measures: list[Measure]
    """None at all if there is too little to go by."""

    @property
    def moved(self) -> list[Measure]:
        return [measure for measure in self.measures if measure.moved]


async def measure_drift(parts: Parts) -> Drift:
    lines = await own_lines(parts.database, parts.character, _MOST_LINES)
    this_week = sum(at > parts.clock.now() - _RECENT for at, _ in lines)
    count = min(this_week, _MOST_RECENT)
    if len(lines) - count < FEWEST_LINES:  # a young character has only this week to compare with
        count = min(count, max(len(lines) // 2, FEWEST_LINES))
    split, texts = len(lines) - count, [text for _, text in lines]
    earlier, recent, character = texts[:split], texts[split:], parts.files.read()
    # The built-in style's examples are nobody's voice.
    shown = [] if character.style_source == "builtin" else examples(character)
    measures = await asyncio.to_thread(against_earlier, earlier, recent, catchphrases(character))
    if measures:
        measures += await _rates(parts, lines[0][0], lines[split][0], split, count)
    return Drift(count, split, len(shown), measures + against_examples(shown, recent))


async def _rates(
    parts: Parts, start: datetime, boundary: datetime, earlier: int, recent: int
) -> list[Measure]:
    """Of corrections and of lint blocks, where only a rise is worth a warning."""
    moments = [at for at in (await parts.states.get(CorrectionTimes, None)).moments if at >= start]
    late = sum(at >= boundary for at in moments)
    counts = (min(len(moments) - late, earlier), earlier), (min(late, recent), recent)
    rates = [share("corrections", "被纠正的消息", *counts, 0.03)]
    turns = await linted_turns(parts.database, parts.character, _MOST_LINES)
    old, new = ([hit for at, hit in turns if (at >= boundary) == side] for side in (False, True))
    if min(len(old), len(new)) >= _FEWEST_TURNS:
        label = "因为助手腔等毛病被拦下的回复"
        rates.append(share("lint", label, (sum(old), len(old)), (sum(new), len(new)), 0.08))
    return [replace(rate, moved=rate.moved and rate.now > rate.before) for rate in rates]


class DriftWatch:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    async def check_if_due(self) -> None:
        """One warning for a shift, and none again until it has been gone for a week."""
        parts = self._parts
        today = (parts.clock.now().astimezone(parts.settings.zone) - _CHECK_AT).date()
        outlet = next((each for each in parts.outlets.values() if each.ready), None)
        if outlet is None or (await parts.states.get(_Warned, None)).checked == today:
            return
        with suppress(Busy):
            async with parts.database.locks.holding(f"drift:{parts.character}", "检查走样"):
                if (await parts.states.get_afresh(_Warned, None)).checked != today:
                    await self._check(today, outlet)
                    await parts.database.flush()  # for the next holder to see

    async def _check(self, today: date, outlet: Outlet) -> None:
        parts = self._parts
        moved = {f"{m.against}:{m.key}": m for m in (await measure_drift(parts)).moved}
        seen = (await parts.states.get(_Warned, None)).seen
        known = {key: day for key, day in seen.items() if today - day <= _RECENT}
        parts.states.put(_Warned(checked=today, seen=known | dict.fromkeys(moved, today)), None)
        if moved.keys() - known.keys():
            name = next(iter(parts.files.read().names), "角色")
            notice = (
                f"{name}最近说话有些走样。{'；'.join(map(str, moved.values()))}。"
                "不是有意改的话，想想是不是换了模型，或者用 qq-persona history 看看改过什么。"
            )
            logger.warning("{}", notice)
            await outlet.tell_operators(f"[qq-persona] {notice}")
