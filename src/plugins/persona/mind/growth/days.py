"""The counts that growth is made from."""

from typing import Protocol

from pydantic import BaseModel

from persona.mind.bounds import Count

_STORMY = 60


class MemoryCounts(Protocol):
    @property
    def total(self) -> int: ...
    @property
    def recalls(self) -> int: ...
    @property
    def corrections(self) -> int: ...


class Day(BaseModel):
    replies: Count = 0
    people: Count = 0
    openings: Count = 0
    """Times that it spoke first, reminders included."""
    stickers: Count = 0
    notes: Count = 0
    recalls: Count = 0
    pleasant: Count = 0
    painful: Count = 0

    @property
    def experience(self) -> int:
        """Each source has a cap, so a flood is worth no more than a good day."""
        return (
            min(self.replies, 30)
            + 3 * min(self.people, 5)
            + 2 * min(self.openings, 3)
            + min(self.notes + self.recalls, 10)
        )

    @property
    def is_steady(self) -> bool:
        return self.painful < _STORMY

    def at_least(self, other: "Day") -> "Day":
        """Traces expire and are erased, which takes nothing from a day once it is counted."""
        return Day(**{name: max(count, getattr(other, name)) for name, count in self})


class Totals(BaseModel):
    experience: Count = 0
    days: Count = 0
    steady_days: Count = 0
    replies: Count = 0
    openings: Count = 0
    stickers: Count = 0
    notes: Count = 0

    def plus(self, day: Day) -> "Totals":
        return Totals(
            experience=self.experience + day.experience,
            days=self.days + 1,
            steady_days=self.steady_days + day.is_steady,
            replies=self.replies + day.replies,
            openings=self.openings + day.openings,
            stickers=self.stickers + day.stickers,
            notes=self.notes + day.notes,
        )
