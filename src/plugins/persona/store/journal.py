"""What each turn did."""

from datetime import datetime

from pydantic import TypeAdapter

from persona.core.chat import Chat
from persona.core.trace import Outcome, Trace
from persona.store.database import Database
from persona.store.tables import traces

_TRACE = TypeAdapter(Trace)
_INSERT_TRACE = traces.insert()


class Journal:
    def __init__(self, database: Database, character: str) -> None:
        self._database = database
        self._character = character

    def record(self, trace: Trace, person: str | None) -> None:
        """`person` is whom the turn answered."""
        row = {
            "character": self._character,
            "chat": str(trace.chat),
            "at": trace.at,
            "person": person,
            "trace": _TRACE.dump_json(trace).decode(),
        }
        self._database.write(_INSERT_TRACE, row, now=False)

    def compact(self, before: datetime) -> None:
        """Old silences are nearly all of the rows, and nobody asks about them."""
        is_silence = traces.c.trace.contains(f'"outcome":"{Outcome.QUIET}"')
        self._database.write(traces.delete().where(traces.c.at < before, is_silence))

    def expire(self, before: datetime) -> None:
        self._database.write(traces.delete().where(traces.c.at < before))

    async def latest(self, count: int, chat: Chat | None = None) -> list[Trace]:
        """Oldest first."""
        query = traces.select().where(traces.c.character == self._character)
        if chat:
            query = query.where(traces.c.chat == str(chat))
        rows = await self._database.read(query.order_by(traces.c.position.desc()).limit(count))
        return [_TRACE.validate_json(row.trace) for row in reversed(rows)]
