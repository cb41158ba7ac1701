"""Modesty in one turn, and the way out that a high one takes."""

from enum import StrEnum

from persona.mind.bounds import clamp
from persona.mind.emotion import Emotion
from persona.mind.feelings import AT_REST, NATURES, SHOWS_AT, Levels

GAIN = 0.35
"""The share of last turn's excess that is left. Under 1, so the level cannot run away."""
LARGEST_STEP = 20
LARGEST_PUSH = 30
HIGH = 75

_PUSHES = {
    Emotion.SHAME: 0.7,
    Emotion.ANXIETY: 0.25,
    Emotion.FEAR: 0.15,
    Emotion.SURPRISE: 0.15,
    Emotion.GRATITUDE: 0.15,
    Emotion.JOY: 0.08,
    Emotion.ANTICIPATION: 0.08,
    Emotion.TRUST: -0.3,
    Emotion.CALM: -0.2,
}
_SLOW_HOURS = 6
_EMBARRASSED = 12
_FLUSTERED = 20
_OVERWHELMED = 92
_TRUSTED = 70


class Exit(StrEnum):
    SHRINK = "缩回去"
    BURST = "炸毛"
    CONFESS = "坦白"


def push_of(levels: Levels) -> float:
    """A slow emotion is more a background than a jolt, so it counts for less."""
    push = sum(
        weight * _excess(levels, emotion) * min(_SLOW_HOURS / NATURES[emotion].half_life_hours, 1)
        for emotion, weight in _PUSHES.items()
    )
    return clamp(push, -LARGEST_PUSH, LARGEST_PUSH)


def next_level(trait: float, last: float, levels: Levels, tone: float) -> float:
    aim = trait + push_of(levels) + tone + GAIN * (last - trait)
    if _is_angry(levels):
        aim = min(aim, trait) * (1 - levels[Emotion.ANGER] / 100)
    return clamp(clamp(aim, last - LARGEST_STEP, last + LARGEST_STEP))


def shame_threshold(level: float) -> float:
    return SHOWS_AT - (level - 50) * 0.3


def exit_for(level: float, levels: Levels, trust: float, *, alone: bool) -> Exit | None:
    """It takes something to be embarrassed about, or a shy character could never just talk."""
    if level < HIGH or _is_angry(levels) or _excess(levels, Emotion.SHAME) < _EMBARRASSED:
        return None
    if alone and trust >= _TRUSTED:
        return Exit.CONFESS
    jolt = sum(_excess(levels, each) for each in (Emotion.SURPRISE, Emotion.ANXIETY, Emotion.FEAR))
    return Exit.BURST if jolt >= _FLUSTERED or level >= _OVERWHELMED else Exit.SHRINK


def _excess(levels: Levels, emotion: Emotion) -> float:
    return max(levels[emotion] - AT_REST[emotion], 0)


def _is_angry(levels: Levels) -> bool:
    return levels[Emotion.ANGER] >= SHOWS_AT
