"""The log of questions that the character asked about fuzzy memories. It holds no text."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from persona.core.chat import Chat
from persona.store.database import Database
from persona.store.tables import probes

ProbeEvent = Literal["asked", "confirmed", "denied"]


class ProbeLog:
    def __init__(self, database: Database, character: str) -> None:
        self._database = database
        self._character = character

    def record(self, event: ProbeEvent, chat: Chat, person: str, at: datetime) -> None:
        row = {"character": self._character, "chat": str(chat), "person": person, "at": at}
        self._database.write(probes.insert(), row | {"outcome": event})

    async def counts(self) -> dict[str, int]:
        query = sa.select(probes.c.outcome, sa.func.count().label("number"))
        query = query.where(probes.c.character == self._character).group_by(probes.c.outcome)
        await self._database.catch_up()
        return {row.outcome: row.number for row in await self._database.read(query)}
