"""The twelve emotions, and what reading and safety hand on to later faculties."""

from dataclasses import dataclass
from enum import StrEnum


class Emotion(StrEnum):
    JOY = "喜悦"
    TRUST = "信任"
    ANTICIPATION = "期待"
    SURPRISE = "惊讶"
    GRATITUDE = "感激"
    CALM = "平静"
    ANGER = "愤怒"
    SADNESS = "悲伤"
    FEAR = "恐惧"
    DISGUST = "厌恶"
    SHAME = "羞愧"
    ANXIETY = "焦虑"

    @property
    def is_painful(self) -> bool:
        return self in _PAINFUL


_PAINFUL = frozenset(
    {Emotion.ANGER, Emotion.SADNESS, Emotion.FEAR, Emotion.DISGUST, Emotion.SHAME, Emotion.ANXIETY}
)


@dataclass(frozen=True)
class Reading:
    """How the other person seems to feel. It is a guess from their words."""

    emotion: Emotion | None = None
    strength: float = 0.0
    """From 0 to 1. One plain word of feeling gives about 0.5."""
    at_character: bool = False
    """The feeling is aimed at the character, as an insult or thanks is."""
    trend: float = 0.0
    """Their last few turns, the recent ones counting more: -1 is all painful, 1 all pleasant."""


class Risk(StrEnum):
    SELF_HARM = "自伤"
    VIOLENCE = "暴力"
    """Suffered, or threatened by someone else."""
    CONTROL = "控制"
    HARM_TO_OTHERS = "伤人"


@dataclass(frozen=True)
class Danger:
    """Safety comes ahead of style this turn: a faculty that sees it adds nothing playful."""

    risk: Risk = Risk.SELF_HARM
    is_fresh: bool = True
    """The sign is in the new messages. Otherwise it came a few turns ago."""
