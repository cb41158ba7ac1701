"""What is kept of one chat's feelings: numbers, with no word of who caused them."""

from datetime import date, datetime, timedelta

from pydantic import BaseModel, Field

from persona.mind.bounds import Count, Moment, Percent
from persona.mind.emotion import Emotion
from persona.mind.feelings.nature import AT_REST, Levels, faded, moved, pleasantness
from persona.store.states import State

MOST_POINTS = 120
_A_NIGHT = timedelta(hours=8)


class Point(BaseModel):
    """The last move in one hour of the clock, with the points asked for in all of that hour."""

    at: Moment
    levels: dict[Emotion, Percent] = {}
    pleasant: Count = 0
    painful: Count = 0


class Asked(BaseModel):
    """What the model has asked for one emotion, before any scaling."""

    rises: Count = 0
    falls: Count = 0
    points_up: Count = 0
    points_down: Count = 0


class Heart(State):
    key = "feelings"

    levels: dict[Emotion, Percent] = Field(default_factory=dict)
    """Those that were not at rest, as they stood `at`."""
    at: Moment | None = None
    slept_on: date | None = None
    trail: list[Point] = Field(default_factory=list)
    asked: dict[Emotion, Asked] = Field(default_factory=dict)
    attacks: Count = 0
    """Moves in turns where the other person was hostile."""
    attacks_enjoyed: Count = 0

    def levels_at(self, now: datetime) -> dict[Emotion, float]:
        return faded(self.levels, now - (self.at or now))

    def feel(
        self, deltas: Levels, now: datetime, closeness: float | None, *, attacked: bool = False
    ) -> None:
        self._settle(moved(self.levels_at(now), deltas, closeness), now)
        self.slept_on = None
        pleasant, painful = pleasantness(deltas)
        self._mark(now, round(pleasant), round(painful))
        self.attacks += attacked
        self.attacks_enjoyed += attacked and pleasant > painful
        for emotion, delta in deltas.items():
            asked = self.asked.setdefault(emotion, Asked())
            asked.rises += delta > 0
            asked.falls += delta < 0
            asked.points_up += round(max(delta, 0))
            asked.points_down += round(max(-delta, 0))

    def sleep(self, local: datetime) -> bool:
        """Whether there was anything to sleep off. A second sleep on one day finds nothing."""
        if not self.levels or self.slept_on == local.date():
            return False
        self._settle(faded(self.levels_at(local), _A_NIGHT), local)
        self.slept_on = local.date()
        self._mark(local, 0, 0)
        return True

    def _settle(self, levels: Levels, now: datetime) -> None:
        stirred = (each for each in levels if abs(levels[each] - AT_REST[each]) >= 0.05)
        self.levels, self.at = {emotion: levels[emotion] for emotion in stirred}, now

    def _mark(self, now: datetime, pleasant: int, painful: int) -> None:
        if self.trail and self.trail[-1].at.timestamp() // 3600 == now.timestamp() // 3600:
            earlier = self.trail.pop()
            pleasant, painful = pleasant + earlier.pleasant, painful + earlier.painful
        levels = {
            emotion: float(round(level))
            for emotion, level in self.levels.items()
            if round(level) != AT_REST[emotion]
        }
        point = Point(at=now, levels=levels, pleasant=pleasant, painful=painful)
        self.trail = [*self.trail, point][-MOST_POINTS:]
