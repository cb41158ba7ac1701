"""Where the points of a chart go. The templates draw them as SVG."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from persona.mind.emotion import Emotion
from persona.operations.moods import MoodPoint

_MOST_LINES = 4


class Spot(NamedTuple):
    x: float
    y: float


def around(index: int, count: int, radius: float) -> Spot:
    """Clockwise from the top, about the origin."""
    angle = 2 * math.pi * index / count
    return Spot(round(radius * math.sin(angle), 1), round(-radius * math.cos(angle), 1))


def polygon(radii: Sequence[float]) -> str:
    return _points([around(index, len(radii), radius) for index, radius in enumerate(radii)])


def mood_lines(trail: Sequence[MoodPoint], width: int, height: int) -> dict[Emotion, str]:
    """The emotions that moved most, from 0 at the bottom to 100 at the top."""

    def swing(emotion: Emotion) -> int:
        levels = [point.levels[emotion] for point in trail]
        return max(levels) - min(levels) + max(levels)

    def across(moment: datetime) -> float:
        span = (trail[-1].at - trail[0].at).total_seconds()
        return round(width * (moment - trail[0].at).total_seconds() / span, 1) if span else width

    return {
        emotion: _points(
            [Spot(across(p.at), round(height * (1 - p.levels[emotion] / 100), 1)) for p in trail]
        )
        for emotion in sorted(Emotion, key=swing, reverse=True)[:_MOST_LINES]
    }


def _points(spots: Sequence[Spot]) -> str:
    return " ".join(f"{x},{y}" for x, y in spots)
