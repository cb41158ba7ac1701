"""How each emotion rests, fades, moves and shows."""

from collections.abc import Mapping
from datetime import timedelta
from math import copysign, expm1
from typing import NamedTuple

from persona.mind.bounds import clamp, share_left
from persona.mind.emotion import Emotion

Levels = Mapping[Emotion, float]

SHOWS_AT = 40
MOST_A_TURN = 60
_SCALE_OF_A_STRANGER, _SCALE_OF_THE_CLOSEST = 0.7, 1.35


class Nature(NamedTuple):
    baseline: float
    half_life_hours: float
    word: str
    tell: str
    """What it does to a sentence."""


NATURES = {
    Emotion.JOY: Nature(25, 3, "高兴", "句子轻快，尾音拖长"),
    Emotion.TRUST: Nature(25, 72, "放心", "不铺垫，话说半截也行"),
    Emotion.ANTICIPATION: Nature(20, 8, "期待", "抢着问下文"),
    Emotion.SURPRISE: Nature(5, 0.25, "吃惊", "先蹦一个字再反问"),
    Emotion.GRATITUDE: Nature(15, 24, "感激", "口气放软，多补半句"),
    Emotion.CALM: Nature(25, 4, "平静", "句子平缓，不用叹号"),
    Emotion.ANGER: Nature(5, 4, "生气", "话短而硬，叫人叫全名"),
    Emotion.SADNESS: Nature(8, 12, "难过", "一个词就答完"),
    Emotion.FEAR: Nature(5, 1, "害怕", "小声试探，句尾求确认"),
    Emotion.DISGUST: Nature(3, 6, "反感", "不接那个词，冷冷岔开"),
    Emotion.SHAME: Nature(5, 0.75, "害臊", "嘴硬，先否认"),
    Emotion.ANXIETY: Nature(10, 5, "不安", "句子断开，字词重复"),
}
AT_REST: Levels = {emotion: nature.baseline for emotion, nature in NATURES.items()}


def faded(levels: Levels, elapsed: timedelta) -> dict[Emotion, float]:
    """All twelve. One that is missing from `levels` is at rest."""
    return {
        emotion: baseline
        + (levels.get(emotion, baseline) - baseline) * share_left(elapsed, timedelta(hours=hours))
        for emotion, (baseline, hours, _, _) in NATURES.items()
    }


def moved(levels: Levels, deltas: Levels, closeness: float | None) -> dict[Emotion, float]:
    """Closeness changes how far they move, never which way. Unknown, it changes nothing."""
    scale = 1.0
    if closeness is not None:
        spread = _SCALE_OF_THE_CLOSEST - _SCALE_OF_A_STRANGER
        scale = _SCALE_OF_A_STRANGER + spread * clamp(closeness) / 100
    if asked := sum(map(abs, deltas.values())):
        scale = min(scale, MOST_A_TURN / asked)
    return {
        emotion: _step(level, deltas.get(emotion, 0) * scale, AT_REST[emotion])
        for emotion, level in levels.items()
    }


def _step(level: float, delta: float, baseline: float) -> float:
    """The way back to the baseline is free. Beyond it, the less room is left the less it moves."""
    way_back = clamp(delta, min(baseline - level, 0), max(baseline - level, 0))
    level, further = level + way_back, delta - way_back
    edge = 100 if further > 0 else 0
    share = -expm1(-abs(further) / abs(edge - baseline))
    return clamp(level + copysign(abs(edge - level) * share, further))


def showing(levels: Levels, shame_shows_at: float = SHOWS_AT) -> list[Emotion]:
    """The strongest two that are strong enough to bend a sentence."""
    strong = (
        emotion
        for emotion, level in levels.items()
        if level >= (shame_shows_at if emotion is Emotion.SHAME else SHOWS_AT)
    )
    return sorted(strong, key=lambda emotion: -levels[emotion])[:2]


def pleasantness(deltas: Levels) -> tuple[float, float]:
    """The points toward feeling better, and toward feeling worse. Surprise is neither."""
    signed = [
        -delta if emotion.is_painful else delta
        for emotion, delta in deltas.items()
        if emotion is not Emotion.SURPRISE
    ]
    return sum(max(each, 0) for each in signed), sum(max(-each, 0) for each in signed)
