"""The character's simulated feelings, as data for the terminal and the console."""

from dataclasses import dataclass
from datetime import datetime

from persona.conversation.parts import Parts
from persona.core.chat import Chat
from persona.mind.emotion import Emotion
from persona.mind.feelings import AT_REST, Heart, Levels
from persona.mind.feelings.heart import Asked
from persona.mind.feelings.nature import showing
from persona.mind.modesty import Blush, trait_of
from persona.mind.modesty.level import shame_threshold

_ENOUGH_MOVES = 20
_LOPSIDED = 0.75


@dataclass(frozen=True)
class ChatMood:
    chat: str
    levels: dict[Emotion, int]
    showing: list[Emotion]
    modesty: int | None
    simulated: bool = True


@dataclass(frozen=True)
class MoodPoint:
    at: datetime
    levels: dict[Emotion, int]
    simulated: bool = True


@dataclass(frozen=True)
class Audit:
    """What the model has asked for with its markers, before any scaling."""

    emotions: dict[Emotion, Asked]
    moves: int
    pleasant_points: int
    painful_points: int
    pleasant_share: float | None
    attacks: int
    attacks_enjoyed: int
    verdict: str
    simulated: bool = True


async def moods(parts: Parts, chat: Chat | None = None) -> list[ChatMood]:
    """Now, in one chat or in each that has ever felt anything."""
    chats = [chat] if chat else [each.chat for each in await parts.states.every(Heart)]
    now, trait = parts.clock.now(), trait_of(parts.files.read().portrait)
    found = []
    for each in chats:
        levels = (await parts.states.get(Heart, each)).levels_at(now)
        modesty = (await parts.states.get(Blush, each)).left_at(now, trait)
        if parts.settings.has("modesty"):
            shown = showing(levels, shame_threshold(modesty))
            found.append(ChatMood(str(each), _whole(levels), shown, round(modesty)))
        else:
            found.append(ChatMood(str(each), _whole(levels), showing(levels), None))
    return found


async def mood_over_time(parts: Parts, chat: Chat) -> list[MoodPoint]:
    """Oldest first: a point for each recent hour in which it moved, and one for now."""
    heart, now = await parts.states.get(Heart, chat), parts.clock.now()
    past = [MoodPoint(point.at, _whole({**AT_REST, **point.levels})) for point in heart.trail]
    return [*past, MoodPoint(now, _whole(heart.levels_at(now)))]


async def audit_moods(parts: Parts, chat: Chat | None = None) -> Audit:
    hearts = [each.state for each in await parts.states.every(Heart, chat)]
    emotions = {emotion: _asked_of(emotion, hearts) for emotion in Emotion}
    pleasant = painful = 0
    for emotion, asked in emotions.items():
        if emotion is not Emotion.SURPRISE:
            pleasant += asked.points_down if emotion.is_painful else asked.points_up
            painful += asked.points_up if emotion.is_painful else asked.points_down
    moves = sum(asked.rises + asked.falls for asked in emotions.values())
    share = round(pleasant / (pleasant + painful), 3) if pleasant + painful else None
    return Audit(
        emotions,
        moves,
        pleasant,
        painful,
        share,
        attacks=sum(heart.attacks for heart in hearts),
        attacks_enjoyed=sum(heart.attacks_enjoyed for heart in hearts),
        verdict=_verdict(moves, share),
    )


def _asked_of(emotion: Emotion, hearts: list[Heart]) -> Asked:
    each = [heart.asked[emotion] for heart in hearts if emotion in heart.asked]
    return Asked(**{name: sum(getattr(one, name) for one in each) for name in Asked.model_fields})


def _verdict(moves: int, pleasant_share: float | None) -> str:
    if moves < _ENOUGH_MOVES or pleasant_share is None:
        return f"起伏还不到 {_ENOUGH_MOVES} 次，看不出偏向"
    if pleasant_share >= _LOPSIDED:
        return "模型偏爱报好心情。聊天没这么愉快的话，在性格里写明它会为什么事不高兴"
    if pleasant_share <= 1 - _LOPSIDED:
        return "模型多半在报坏心情。不是有意的话，看看性格是不是写得太阴沉"
    return "好坏都有，没有明显的偏向"


def _whole(levels: Levels) -> dict[Emotion, int]:
    return {emotion: round(level) for emotion, level in levels.items()}
