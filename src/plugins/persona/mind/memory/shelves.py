"""Indexes over the memories of the chats that are active. The rest stay in the store."""

import asyncio
import itertools
from array import array
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from persona.core.clock import Clock
from persona.core.memory import WORKING, Kind, Memory
from persona.mind.memory import words
from persona.mind.memory.index import Index
from persona.mind.memory.vectors import Vectors
from persona.store.memories import MemoryRows, Scope

_IDLE_SECONDS = 30 * 60
_KEPT_AT_HAND = (Kind.BOUNDARY, Kind.SORE, Kind.COMFORT, Kind.DAY)
_AT_HAND_LIMIT = 3


class Card(NamedTuple):
    """A memory as far as an index needs it."""

    id: str
    kind: str
    person: str
    salience: int
    recalled_at: datetime
    terms: str
    vector: bytes | None = None


class Shelf:
    def __init__(self, scope: Scope, keys: "itertools.count[int]") -> None:
        self.index = Index(own=scope == Scope())
        self.thoughts = Index()
        self.vectors = Vectors()
        self.ids: dict[int, str] = {}
        self.at_hand: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        """By person and kind: the few that matter without a word to call them up."""
        self.working: list[Memory] = []
        self.used_at = 0.0
        self._keys = keys
        self._names_people = scope.chat is not None and scope.chat.is_group

    def add(self, card: Card, now: datetime) -> None:
        key = next(self._keys) % 2**31
        self.ids[key] = card.id
        freshness = 1 / (1 + max((now - card.recalled_at) / timedelta(days=60), 0))
        weight = 0.8 + 0.25 * card.salience / 100 + 0.1 * freshness
        # Whom it is about goes in by number, which a new nickname neither loses nor gains.
        terms = f"{card.terms} {card.person}" if self._names_people else card.terms
        index = self.thoughts if card.kind == Kind.THOUGHT else self.index
        index.add(key, "", weight, terms=terms)
        if card.vector:
            self.vectors.add(key, array("f", card.vector))
        if card.kind in _KEPT_AT_HAND:
            at_hand = self.at_hand[card.person, card.kind]
            at_hand[:] = [*at_hand, card.id][-_AT_HAND_LIMIT:]


class Shelves:
    def __init__(self, rows: MemoryRows, clock: Clock, vector_model: str) -> None:
        self._rows = rows
        self._clock = clock
        self._vector_model = vector_model
        self._keys = itertools.count()
        self._shelves: dict[Scope, asyncio.Task[Shelf]] = {}
        rows.database.on_outside_change(self._shelves.clear)

    def __len__(self) -> int:
        return len(self._shelves)

    async def open(self, scope: Scope) -> Shelf:
        loading = self._shelves.get(scope)
        if loading is None or (loading.done() and (loading.cancelled() or loading.exception())):
            loading = self._shelves[scope] = asyncio.create_task(self._load(scope))
        # Shielded, so that a turn that is cancelled does not throw a long load away.
        shelf = loading.result() if loading.done() else await asyncio.shield(loading)
        shelf.used_at = self._clock.monotonic()
        return shelf

    def add(self, memory: Memory, terms: str) -> None:
        person = memory.about.number if memory.about else ""
        if person:
            self.drop(Scope(followed=person))
        if shelf := self._loaded(Scope(memory.chat)):
            card = Card(memory.id, memory.kind, person, memory.salience, memory.recalled_at, terms)
            shelf.add(card, self._clock.now())
        else:
            self.drop(Scope(memory.chat))  # a load that is under way may have missed it

    def drop(self, scope: Scope) -> None:
        self._shelves.pop(scope, None)

    def release_idle(self) -> None:
        for scope in list(self._shelves):
            shelf = self._loaded(scope)
            if shelf and self._clock.monotonic() - shelf.used_at > _IDLE_SECONDS:
                self.drop(scope)

    def _loaded(self, scope: Scope) -> Shelf | None:
        task = self._shelves.get(scope)
        is_ready = task and task.done() and not task.cancelled() and not task.exception()
        return task.result() if task and is_ready else None

    async def _load(self, scope: Scope) -> Shelf:
        shelf, has_working = Shelf(scope, self._keys), False
        async for page in self._rows.pages(scope, self._vector_model):
            has_working |= await asyncio.to_thread(_fill, shelf, page, self._clock.now())
        if has_working and scope.chat:
            shelf.working = await self._rows.working(scope.chat)
        return shelf


def _fill(shelf: Shelf, page: Sequence[Any], now: datetime) -> bool:
    """Whether there was working memory among the rows."""
    searched = [row for row in page if row.kind not in WORKING]
    for row in searched:
        is_current = row.terms_version == words.TERMS_VERSION
        terms = row.terms if is_current else words.terms(f"{row.gist}\n{row.details}")
        card = Card(row.id, row.kind, row.person, row.salience, row.recalled_at, terms, row.vector)
        shelf.add(card, now)
    return len(searched) < len(page)
