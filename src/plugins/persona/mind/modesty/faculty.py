"""Embarrassment, as a number of sentences and a shape for them."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from persona.core.chat import Chat
from persona.core.turn import Brief, Faculty, Reply, Turn
from persona.mind.bounds import Moment, Percent, share_left
from persona.mind.emotion import Danger, Emotion, Reading
from persona.mind.feelings import AT_REST, Levels, Mood
from persona.mind.feelings.nature import faded
from persona.mind.modesty.level import Exit, exit_for, next_level, shame_threshold
from persona.mind.modesty.trait import trait_of
from persona.mind.relations import Rapport
from persona.store.states import State, States

_HALF_LIFE = timedelta(minutes=30)
_WORTH_WRITING = _STIRRED_ANEW = 1
_EXITS = {
    Exit.SHRINK: (1, "这回只嘴硬地顶一句，不解释。"),
    Exit.BURST: (4, "这回慌慌张张连发四条，每条不超过 22 字。"),
    Exit.CONFESS: (3, "这回不躲了，用三个完整的句子说实话。"),
}


class Blush(State):
    """What a turn leaves to the next."""

    key = "modesty"

    level: Percent = 0
    at: Moment | None = None
    vented: Percent = 0
    """The shame that the last exit let out."""
    vented_at: Moment | None = None

    def has_vented(self, now: datetime, shame: float) -> bool:
        """Shame lasts for dozens of turns, and one stubborn line in each would be no talk."""
        if not self.vented_at:
            return False
        left = faded({Emotion.SHAME: self.vented}, now - self.vented_at)[Emotion.SHAME]
        return shame < left + _STIRRED_ANEW

    def left_at(self, now: datetime, trait: float) -> float:
        if not self.at:
            return trait
        return trait + (self.level - trait) * share_left(now - self.at, _HALF_LIFE)


@dataclass(frozen=True)
class _Step:
    last: float
    level: float
    vents: float | None = None


class Modesty(Faculty):
    def __init__(self, states: States, *, has_thoughts: bool = True) -> None:
        self._states = states
        self._has_thoughts = has_thoughts

    async def shame_shows_at(self, turn: Turn, levels: Levels) -> float:
        return shame_threshold((await self._step(turn, levels)).level)

    async def brief(self, turn: Turn) -> Brief:
        if turn.signal(Danger):
            return Brief()
        levels = (turn.signal(Mood) or Mood(AT_REST)).levels
        step, trust = await self._step(turn, levels), (turn.signal(Rapport) or Rapport()).trust
        way_out = exit_for(step.level, levels, trust, alone=not turn.chat.is_group)
        if not way_out or not turn.new or _needs_comfort(turn.signal(Reading) or Reading()):
            return Brief(signal=step)
        if (await self._states.get(Blush, turn.chat)).has_vented(turn.at, levels[Emotion.SHAME]):
            return Brief(signal=step)
        step = replace(step, vents=levels[Emotion.SHAME])
        sentences, note = _EXITS[way_out]
        if way_out is Exit.CONFESS and self._has_thoughts:
            note = f"先写一句 [[心想:…]]，{note}"
        label = f"羞耻度（模拟）：{step.level:.0f}，{way_out}"
        return Brief(notes=(note,), max_sentences=sentences, labels=(label,), signal=step)

    async def absorb(self, turn: Turn, reply: Reply) -> None:
        step = turn.signal(_Step)
        if step and (step.vents or abs(step.level - step.last) >= _WORTH_WRITING):
            blush = await self._states.get(Blush, turn.chat)
            blush.level, blush.at = step.level, turn.at
            if step.vents:
                blush.vented, blush.vented_at = step.vents, turn.at
            self._states.put(blush, turn.chat)

    async def reset(self, chat: Chat) -> None:
        self._states.remove(Blush, chat)

    async def _step(self, turn: Turn, levels: Levels) -> _Step:
        trait = trait_of(turn.portrait)
        last = (await self._states.get(Blush, turn.chat)).left_at(turn.at, trait)
        tone = (turn.signal(Rapport) or Rapport()).modesty
        return _Step(last, next_level(trait, last, levels, tone))


def _needs_comfort(reading: Reading) -> bool:
    return bool(reading.emotion and reading.emotion.is_painful and not reading.at_character)
