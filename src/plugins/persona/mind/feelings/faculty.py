"""Feelings that the model moves with a marker, and that come back to it as tells."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from persona.core.chat import Chat
from persona.core.turn import Brief, Faculty, Reply, Turn
from persona.mind.emotion import Danger, Emotion, Reading
from persona.mind.feelings.heart import Heart
from persona.mind.feelings.marker import GUIDE, MARKER, deltas_in
from persona.mind.feelings.nature import NATURES, SHOWS_AT, Levels, showing
from persona.mind.relations import Rapport
from persona.mind.relations.relation import is_hostile
from persona.store.states import States

_STRONG = 70


@dataclass(frozen=True)
class Mood:
    levels: Levels


class Feelings(Faculty):
    markers = {MARKER: GUIDE}

    def __init__(
        self,
        states: States,
        zone: ZoneInfo,
        shame_shows_at: Callable[[Turn, Levels], Awaitable[float]] | None = None,
    ) -> None:
        self._states = states
        self._zone = zone
        self._shame_shows_at = shame_shows_at

    async def brief(self, turn: Turn) -> Brief:
        levels = (await self._states.get(Heart, turn.chat)).levels_at(turn.at)
        threshold = await self._shame_shows_at(turn, levels) if self._shame_shows_at else SHOWS_AT
        if turn.signal(Danger) or not (shown := showing(levels, threshold)):
            return Brief(signal=Mood(levels))
        label = "心情（模拟）：" + "、".join(f"{each} {levels[each]:.0f}" for each in shown)
        return Brief(notes=(_tells(shown, levels),), labels=(label,), signal=Mood(levels))

    async def absorb(self, turn: Turn, reply: Reply) -> tuple[str, ...]:
        if not (deltas := deltas_in(reply.markers)):
            return ()
        heart = await self._states.get(Heart, turn.chat)
        closeness = (turn.signal(Rapport) or Rapport()).closeness
        attacked = is_hostile(turn.signal(Reading) or Reading())
        heart.feel(deltas, turn.at, closeness, attacked=attacked)
        self._states.put(heart, turn.chat)
        return ("心情起伏（模拟）：" + "、".join(f"{e}{d:+.0f}" for e, d in deltas.items()),)

    async def sleep(self, chat: Chat, now: datetime) -> None:
        heart = await self._states.get(Heart, chat)
        if heart.sleep(now.astimezone(self._zone)):
            self._states.put(heart, chat)

    async def reset(self, chat: Chat) -> None:
        """Or it would go on sulking over a conversation that it no longer has."""
        heart = await self._states.get(Heart, chat)
        if heart.levels:
            heart.levels = {}
            self._states.put(heart, chat)


def _tells(shown: Sequence[Emotion], levels: Levels) -> str:
    offers = (
        f"{'很' if levels[each] >= _STRONG else '有点'}{NATURES[each].word}（{NATURES[each].tell}）"
        for each in shown
    )
    limit = "最多露一种，" if len(shown) > 1 else ""
    return f"你{'，也'.join(offers)}，{limit}只落在句子上，别说破。"
