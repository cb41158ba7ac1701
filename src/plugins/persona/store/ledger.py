"""What every call to a model used."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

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
        query = sa.select(*keys, sa.func.count(), *map(sa.func.sum, tokens)).group_by(*keys)
        return [Use._make(row) for row in await self._read_day(query, midnight)]

    async def totals(self, midnight: datetime, chat: str, person: str) -> list[int]:
        """The day's tokens of everyone, of one chat and of one person, without a row for each."""
        tokens = sa.func.sum(usage.c.input_tokens + usage.c.output_tokens)
        own = (tokens.filter(usage.c.chat == chat), tokens.filter(usage.c.person == person))
        (row,) = await self._read_day(sa.select(tokens, *own), midnight)
        return [total or 0 for total in row]

    async def _read_day(self, query: sa.Select[Any], midnight: datetime) -> Sequence[sa.Row[Any]]:
        await self._database.catch_up()
        end = midnight + timedelta(days=1)
        return await self._database.read(query.where(usage.c.at >= midnight, usage.c.at < end))
