"""Growth in a turn is one short note. The counting is done in its sleep."""

from datetime import datetime, timedelta

from persona.core.chat import Chat
from persona.core.modes import Mode
from persona.core.turn import Brief, Faculty, Reply, Turn
from persona.mind.emotion import Danger
from persona.mind.feelings import Mood
from persona.mind.feelings.nature import showing
from persona.mind.growth.leanings import Leanings
from persona.mind.growth.record import Record

_ONE_SLEEP = timedelta(minutes=10)


class Growth(Faculty):
    def __init__(self, record: Record) -> None:
        self._record = record
        self._settled_at: datetime | None = None

    async def brief(self, turn: Turn) -> Brief:
        """A leaning is the faintest voice, so it gives way to whatever the moment asks for."""
        mood, is_plain = turn.signal(Mood), turn.signal(Mode) in (None, Mode.DAILY, Mode.FESTIVAL)
        if turn.signal(Danger) or not is_plain or (mood and showing(mood.levels)):
            return Brief()
        note = (await self._record.states.get(Leanings, None)).note
        return Brief(notes=(note,) if note else ())

    async def absorb(self, turn: Turn, reply: Reply) -> None:
        self._settled_at = None

    async def sleep(self, chat: Chat, now: datetime) -> None:
        """It is called for each chat, and one count covers them all."""
        if not self._settled_at or abs(now - self._settled_at) >= _ONE_SLEEP:
            await self._record.settle(now)
            self._settled_at = now
