"""Long lists, a page at a time, for an operator to look through."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter

from persona.core.chat import Chat
from persona.core.trace import Outcome, Trace
from persona.store.database import Database
from persona.store.reminders import Reminder, reminder_from
from persona.store.states import State, Stored, parse_state
from persona.store.tables import reminders, states, traces

PAGE_SIZE = 30

_T = TypeVar("_T")
_StateT = TypeVar("_StateT", bound=State)
_TRACE = TypeAdapter(Trace)
_A_MOMENT = timedelta(milliseconds=1)
# SQLite reads JSON out of plain text, and would turn text that is cast to JSON into a number.
_DOCUMENT = sa.cast(states.c.value, sa.JSON().with_variant(sa.Text, "sqlite"))


@dataclass(frozen=True)
class Page(Generic[_T]):
    items: list[_T]
    next: int | None = None
    """Where the following page starts, if there is one. The first starts at 0."""

    @classmethod
    def cut(cls, found: Sequence[_T], start: int) -> "Page[_T]":
        """From a query that asked for one row more than a page holds."""
        return cls(list(found[:PAGE_SIZE]), start + PAGE_SIZE if found[PAGE_SIZE:] else None)


class Listings:
    def __init__(self, database: Database, character: str) -> None:
        self._database = database
        self._character = character

    async def turns(
        self, start: int = 0, chat: Chat | None = None, outcomes: Collection[Outcome] = ()
    ) -> Page[Trace]:
        """Newest first. It pages by position, so turns that come meanwhile shift nothing."""
        query = self._traces().order_by(traces.c.position.desc()).limit(PAGE_SIZE + 1)
        if start:
            query = query.where(traces.c.position <= start)
        if chat:
            query = query.where(traces.c.chat == str(chat))
        rows = await self._read(query.where(_ended_in(outcomes)) if outcomes else query)
        found = [_TRACE.validate_json(row.trace) for row in rows[:PAGE_SIZE]]
        return Page(found, rows[-1].position if rows[PAGE_SIZE:] else None)

    async def turn(self, trace_id: str, at: datetime) -> Trace | None:
        """Traces are indexed by time and not by id."""
        then = traces.c.at.between(at - _A_MOMENT, at + _A_MOMENT)
        is_it = traces.c.trace.contains(f'"id":"{trace_id}"', autoescape=True)
        rows = await self._read(self._traces().where(then, is_it).limit(1))
        return _TRACE.validate_json(rows[0].trace) if rows else None

    async def count_turns(self, since: datetime, *kinds: Collection[Outcome]) -> list[int]:
        counts = (sa.func.count(sa.case((_ended_in(kind), 1))) for kind in kinds)
        own = (traces.c.character == self._character) & (traces.c.at >= since)
        rows = await self._read(sa.select(*counts).where(own))
        return list(rows[0]) if rows else [0] * len(kinds)

    async def states(
        self,
        kind: type[_StateT],
        start: int = 0,
        *,
        chat_like: str = "",
        chat: Chat | None = None,
        filled: str = "",
        highest: str = "",
    ) -> Page[Stored[_StateT]]:
        """By chat, or the `highest` in that field first. The field `filled` must not be empty."""
        query = states.select().where(
            states.c.character == self._character, states.c.name == kind.key
        )
        if chat:
            query = query.where(states.c.chat == str(chat))
        if chat_like:
            query = query.where(states.c.chat.contains(chat_like, autoescape=True))
        if filled:
            query = query.where(_DOCUMENT[filled].as_string() != "")
        if highest:
            query = query.order_by(_DOCUMENT[highest].as_float().desc())
        query = query.order_by(states.c.chat, states.c.person).offset(start).limit(PAGE_SIZE + 1)
        found = [
            Stored(Chat.parse(row.chat), row.person, parse_state(kind, row.value))
            for row in await self._read(query)
        ]
        return Page.cut(found, start)

    async def reminders(self, start: int = 0, chat: Chat | None = None) -> Page[Reminder]:
        """Soonest first."""
        query = self._reminders().order_by(reminders.c.due, reminders.c.id)
        if chat:
            query = query.where(reminders.c.chat == str(chat))
        rows = await self._read(query.offset(start).limit(PAGE_SIZE + 1))
        return Page.cut([reminder_from(row) for row in rows], start)

    async def reminder(self, reminder_id: str) -> Reminder | None:
        rows = await self._read(self._reminders().where(reminders.c.id == reminder_id))
        return reminder_from(rows[0]) if rows else None

    def _traces(self) -> sa.Select[Any]:
        return traces.select().where(traces.c.character == self._character)

    def _reminders(self) -> sa.Select[Any]:
        return reminders.select().where(reminders.c.character == self._character)

    async def _read(self, query: sa.Executable) -> Sequence[sa.Row[Any]]:
        await self._database.catch_up()
        return await self._database.read(query)


def _ended_in(outcomes: Collection[Outcome]) -> sa.ColumnElement[bool]:
    outcome: sa.ColumnElement[str] = sa.cast(traces.c.trace, _DOCUMENT.type)["outcome"].as_string()
    return outcome.in_([each.value for each in outcomes])
