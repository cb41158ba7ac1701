"""Memories in the store. Every query for a turn is bounded by a `Scope`."""

from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from persona.core.chat import Chat, Person
from persona.core.memory import LASTING, WORKING, Kind, Memory
from persona.store.database import Database
from persona.store.tables import memories

_PAGE = 1000  # rows are unpacked on the event loop, so a large chat is read a piece at a time
_PERSONAL = LASTING - {Kind.DIARY}
_TOLD = [column for column in memories.c if column.name not in ("essence", "terms", "vector")]


class Scope(NamedTuple):
    """A chat's own memories, the canon, or what a person has let follow them out of groups."""

    chat: Chat | None = None
    followed: str = ""

    @property
    def condition(self) -> sa.ColumnElement[bool]:
        if not self.followed:
            return memories.c.chat == (str(self.chat) if self.chat else "")
        return sa.and_(
            memories.c.person == self.followed,
            memories.c.chat.startswith("group:"),
            memories.c.kind.in_(_PERSONAL),
        )


CANON = Scope()


class Lookup(NamedTuple):
    """What a memory is found by."""

    essence: str
    terms: str
    terms_version: int


@dataclass(frozen=True)
class Selection:
    """For the operator, who may look across chats. Thoughts are never among the results."""

    scope: Scope | None = None
    person: str | None = None
    kinds: Collection[Kind] = LASTING
    containing: str = ""
    with_superseded: bool = False


class MemoryRows:
    def __init__(self, database: Database, character: str) -> None:
        self.database = database
        self._character = character
        self._own = memories.c.character == character
        self._current = self._own & (memories.c.superseded == sa.false())

    def insert(self, memory: Memory, lookup: Lookup) -> sa.Insert:
        people = {*memory.involves, memory.teller, memory.about.number if memory.about else ""}
        return memories.insert().values(
            {name: getattr(memory, name) for name in _PLAIN_FIELDS}
            | lookup._asdict()
            | {
                "character": self._character,
                "chat": str(memory.chat) if memory.chat else "",
                "person": memory.about.number if memory.about else "",
                "name": memory.about.name if memory.about else "",
                "involves": f" {' '.join(sorted(people - {''}))} ",
                "vector_model": "",
            }
        )

    def update(self, memory_id: str, **values: object) -> sa.Update:
        return memories.update().where(self._own, memories.c.id == memory_id).values(values)

    def delete(self, ids: Collection[str]) -> sa.Delete:
        return memories.delete().where(self._own, memories.c.id.in_(ids))

    def clear(self, scope: Scope, kinds: Collection[Kind] = frozenset(Kind)) -> sa.Delete:
        return memories.delete().where(self._own, scope.condition, memories.c.kind.in_(kinds))

    def delete_from(self, chat: Chat, message_id: str) -> sa.Delete:
        return self.clear(Scope(chat)).where(memories.c.origin.contains(message_id))

    def expire(self, kind: Kind, before: datetime, under_salience: int = 101) -> sa.Delete:
        old = (memories.c.at < before) & (memories.c.salience < under_salience)
        return memories.delete().where(self._own, memories.c.kind == kind, old)

    async def with_ids(self, scopes: Sequence[Scope], ids: Collection[str]) -> dict[str, Memory]:
        if not ids:
            return {}
        # As a CASE, or SQLite would walk the whole chat by its index to find a few ids.
        visible = sa.case((sa.or_(*(scope.condition for scope in scopes)), 1)) == 1
        found = await self._fetch(self._select().where(visible, memories.c.id.in_(ids)))
        return {memory.id: memory for memory in found}

    async def alike(self, scope: Scope, essence: str) -> list[Memory]:
        return await self._fetch(
            self._select().where(memories.c.essence == essence, scope.condition)
        )

    async def working(self, chat: Chat) -> list[Memory]:
        query = self._select().where(Scope(chat).condition, memories.c.kind.in_(WORKING))
        return await self._fetch(query.order_by(memories.c.position))

    async def recurring_thoughts(self, chat: Chat, between: tuple[int, int]) -> list[Memory]:
        query = self._select().where(Scope(chat).condition, memories.c.kind == Kind.THOUGHT)
        return await self._fetch(query.where(memories.c.salience.between(*between)).limit(5))

    async def pages(self, scope: Scope, vector_model: str) -> AsyncIterator[Sequence[sa.Row[Any]]]:
        """What an index is built from, oldest first."""
        column = memories.c
        vector = sa.case((column.vector_model == vector_model, column.vector)).label("vector")
        wanted = "position id kind gist details person salience recalled_at terms terms_version"
        query = sa.select(*(column[name] for name in wanted.split()), vector)
        query = query.where(self._current, scope.condition).order_by(column.position).limit(_PAGE)
        await self.database.catch_up()
        after = 0
        while page := await self.database.read(query.where(column.position > after)):
            yield page
            if len(page) < _PAGE:
                return
            after = page[-1].position

    async def select(self, selection: Selection, limit: int, offset: int = 0) -> list[Memory]:
        """Newest first."""
        query = sa.select(*_TOLD).where(self._own if selection.with_superseded else self._current)
        query = query.where(memories.c.kind.in_(set(selection.kinds) - {Kind.THOUGHT}))
        if selection.scope:
            query = query.where(selection.scope.condition)
        if selection.person:
            query = query.where(memories.c.person == selection.person)
        if selection.containing:
            text = memories.c.gist + memories.c.details
            query = query.where(text.icontains(selection.containing, autoescape=True))
        return await self._fetch(
            query.order_by(memories.c.position.desc()).limit(limit).offset(offset)
        )

    async def starting_with(self, id_prefix: str) -> list[Memory]:
        # A range, which the index serves in both databases. Ids are hexadecimal.
        within = (memories.c.id >= id_prefix) & (memories.c.id < id_prefix + "g")
        within &= memories.c.id.startswith(id_prefix, autoescape=True)  # whatever the collation
        query = sa.select(*_TOLD).where(self._own, within, memories.c.kind != Kind.THOUGHT)
        return await self._fetch(query.limit(2))

    async def without_vector(self, model: str, limit: int) -> list[Memory]:
        other = (memories.c.vector_model < model) | (memories.c.vector_model > model)
        return await self._fetch(
            self._select().where(other, memories.c.kind.in_(LASTING)).limit(limit)
        )

    async def with_old_terms(self, version: int, limit: int) -> list[Memory]:
        query = sa.select(*_TOLD).where(self._own, memories.c.terms_version != version)
        return await self._fetch(query.limit(limit))

    async def tally(self) -> Sequence[sa.Row[Any]]:
        """For each kind, current or superseded: how many, and how often they were recalled."""
        keys = (memories.c.kind, memories.c.superseded)
        sums = (sa.func.count().label("number"), sa.func.sum(memories.c.recalls).label("recalls"))
        await self.database.catch_up()
        return await self.database.read(sa.select(*keys, *sums).where(self._own).group_by(*keys))

    def _select(self) -> sa.Select[Any]:
        return sa.select(*_TOLD).where(self._current)

    async def _fetch(self, query: sa.Select[Any]) -> list[Memory]:
        await self.database.catch_up()
        return [_memory(row) for row in await self.database.read(query)]


_PLAIN_FIELDS = (
    *("id", "kind", "gist", "details", "teller", "source", "origin", "at"),
    *("salience", "strength", "recalls", "recalled_at", "superseded"),
)


def _memory(row: sa.Row[Any]) -> Memory:
    plain = {name: getattr(row, name) for name in _PLAIN_FIELDS}
    plain["kind"] = Kind(row.kind)
    return Memory(
        Chat.parse(row.chat) if row.chat else None,
        about=Person(row.person, row.name) if row.person else None,
        involves=frozenset(row.involves.split()),
        **plain,
    )
