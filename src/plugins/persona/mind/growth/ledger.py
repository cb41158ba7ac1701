"""The day ledger, and the level, streak and milestones that follow from it."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from functools import reduce
from math import isqrt

from pydantic import Field

from persona.mind.bounds import Count
from persona.mind.growth.days import Day, Totals
from persona.mind.growth.leanings import Leanings
from persona.store.states import State

MOST_DAYS = 400
MOST_MILESTONES = 100

_DAY = timedelta(days=1)
_FIRST_LEVEL = 20
_STAGES = {1: "初来乍到", 4: "渐渐熟悉", 8: "有来有往", 15: "朝夕相处", 25: "老相识"}


class Ledger(State):
    key = "growth"

    revision: Count = 0
    days: dict[date, Day] = Field(default_factory=dict)
    closed: date | None = None
    """The last day that is over and has moved the leanings."""
    earlier: Totals = Totals()
    """The days that no longer fit."""
    milestones: dict[str, date] = Field(default_factory=dict)

    @property
    def totals(self) -> Totals:
        return reduce(Totals.plus, self.days.values(), self.earlier)

    def streak(self, today: date) -> int:
        """Today is not over, so it cannot have broken one yet."""
        day, length = today if today in self.days else today - _DAY, 0
        while day - length * _DAY in self.days:
            length += 1
        return length


def advanced(
    ledger: Ledger, leanings: Leanings, counted: Mapping[date, Day], today: date
) -> tuple[Ledger, Leanings]:
    """With what was counted taken in. If that is nothing new, the revision stays."""
    new, drifted = ledger.model_copy(deep=True), leanings
    for day in sorted({*counted, *ledger.days}):
        if day > today or (ledger.closed and day <= ledger.closed):
            continue
        new.days[day] = counted.get(day, Day()).at_least(ledger.days.get(day, Day()))
        for title in _milestones(new.totals, new.streak(day)):
            new.milestones.setdefault(title, day)
        if day < today:
            drifted, new.closed = drifted.after(new.days[day]), day
    for day in sorted(new.days)[:-MOST_DAYS]:
        new.earlier = new.earlier.plus(new.days.pop(day))
    new.milestones = dict(list(new.milestones.items())[-MOST_MILESTONES:])
    if (new, drifted) != (ledger, leanings):
        new.revision += 1
    return new, drifted


def level_of(experience: int) -> int:
    return isqrt(experience // _FIRST_LEVEL) + 1


def experience_for(level: int) -> int:
    return _FIRST_LEVEL * (level - 1) ** 2


def stage_of(level: int) -> str:
    return _STAGES[max(start for start in _STAGES if start <= level)]


def _milestones(totals: Totals, streak: int) -> Iterator[str]:
    level = level_of(totals.experience)
    for count, marks, title in (
        (totals.replies, (1,), "第一次回话"),
        (totals.openings, (1,), "第一次主动开口"),
        (totals.notes, (1,), "第一次记下一件事"),
        (totals.replies, (100, 1000, 10_000, 100_000), "回了 {} 次话"),
        (totals.days, (7, 30, 100, 365, 1000), "陪伴满 {} 天"),
        (streak, (3, 7, 30, 100, 365), "连续聊了 {} 天"),
        (level, (5, 10, 15, 20, 30, 40, 50), "升到 {} 级"),
    ):
        yield from (title.format(mark) for mark in marks if count >= mark)
