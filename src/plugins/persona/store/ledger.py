"""What every call to a model used."""

from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from persona.core.chat import Chat
from persona.core.trace import Call
from persona.store.database import Database
from persona.store.tables import usage

_INSERT = usage.insert()


class Use(NamedTuple):
    chat: str | None
    person: str | None
    model: str
    calls: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def is_shared(self) -> bool:
        return self._database.is_shared

    def record(
        self, call: Call, at: datetime, character: str, chat: Chat | None, person: str | None
    ) -> None:
        row = {
            "character": character,
            "chat": str(chat) if chat else None,
            "at": at,
            "person": person,
            "model": call.model,
            "input_tokens": call.input_tokens,
            "cached_tokens": call.cached_tokens,
            "output_tokens": call.output_tokens,
            "estimated": call.estimated,
        }
        self._database.write(_INSERT, row, now=self._database.is_shared)  # others count it too

    async def day(self, midnight: datetime) -> list[Use]:
        """The sums for each chat, person and model, over all characters."""
        keys = (usage.c.chat, usage.c.person, usage.c.model)
        tokens = (usage.c.input_tokens, usage.c.cached_tokens, usage.c.output_tokens)
        query = (
            sa.select(*keys, sa.func.count(), *map(sa.func.sum, tokens))
            .where(usage.c.at >= midnight, usage.c.at < midnight + timedelta(days=1))
            .group_by(*keys)
        )
        await self._database.catch_up()
        return [Use._make(row) for row in await self._database.read(query)]
