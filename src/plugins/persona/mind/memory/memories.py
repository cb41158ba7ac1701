"""One character's memories: keeping them, finding them, and letting recall strengthen them."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sqlalchemy as sa

from persona.core.chat import Chat, Person
from persona.core.clock import Clock
from persona.core.errors import PersonaError
from persona.core.memory import LASTING, PART_LENGTH, WORKING, Kind, Memory
from persona.core.text import storable
from persona.mind.memory import words
from persona.mind.memory.correction import replaces
from persona.mind.memory.index import Hit, search
from persona.mind.memory.likeness import essence
from persona.mind.memory.meaning import Meaning
from persona.mind.memory.naming import acquaintances
from persona.mind.memory.query import has_topic
from persona.mind.memory.shelves import Shelf, Shelves
from persona.mind.memory.sorting import sort
from persona.mind.memory.vectors import fuse
from persona.store.memories import CANON, Lookup, MemoryRows, Scope, Selection
from persona.store.states import State, States

RECALL_GAIN = 8
_CANDIDATES = 20
_QUERY_SECONDS, _BACKFILL_SECONDS, _BACKFILL_BATCH = 2, 50, 100
_REPLACEABLE = 30  # of a person's latest memories


class Following(State):
    """A person's choice to let what groups know of them reach their own private chat."""

    key = "memories_follow"

    enabled: bool = False


class Found(NamedTuple):
    memory: Memory
    fits: bool


@dataclass
class Counts:
    total: int = 0
    recalls: int = 0
    corrections: int = 0
    thoughts: int = 0
    by_kind: dict[str, int] = field(default_factory=dict)


@dataclass
class Change:
    """What keeping a memory comes to. It is committed alone, or with a whole digest."""

    memory: Memory
    statements: list[sa.Executable]
    new_terms: str | None = None
    """None if the memory was there already."""
    superseded: int = 0


class Memories:
    def __init__(self, rows: MemoryRows, states: States, meaning: Meaning, clock: Clock) -> None:
        self.rows = rows
        self.shelves = Shelves(rows, clock, meaning.model)
        self._states = states
        self._meaning = meaning
        self._clock = clock

    async def scopes(self, chat: Chat | None) -> list[Scope]:
        """All that a chat may see, its own first."""
        if chat is None:
            return [CANON]
        follows = (
            not chat.is_group and (await self._states.get(Following, None, chat.number)).enabled
        )
        return [Scope(chat), CANON, *([Scope(followed=chat.number)] if follows else [])]

    async def acquaintances(self, chat: Chat) -> list[Person]:
        return await acquaintances(self._states, chat)

    async def find(
        self,
        chat: Chat | None,
        text: str,
        *,
        context: str = "",
        speaker: str = "",
        in_turn: bool = False,
    ) -> list[Found]:
        """Best first. A turn gets only what fits, and may get one of the character's thoughts."""
        scopes = await self.scopes(chat)
        shelves = [await self.shelves.open(scope) for scope in scopes]
        if not any(shelf.ids for shelf in shelves):
            return []
        hits = await asyncio.to_thread(_by_words, shelves, text, context, speaker)
        if any(shelf.vectors for shelf in shelves) and await asyncio.to_thread(has_topic, text):
            for vector in await self._meaning.embed([text], _QUERY_SECONDS):
                hits = await asyncio.to_thread(_fused, shelves, hits, vector)
        if in_turn and shelves[0].thoughts:
            hits += await asyncio.to_thread(search, [shelves[0].thoughts], text, 1)
        fits = {
            shelf.ids[hit.key]: hit.fits
            for hit in hits
            for shelf in shelves
            if hit.key in shelf.ids and (hit.fits or not in_turn)
        }
        stored = await self.rows.with_ids(scopes, fits)
        return [Found(stored[each], fits[each]) for each in fits if each in stored]

    def draft(self, chat: Chat | None, gist: str, details: str = "") -> Memory:
        """A new memory, sorted by its words. Raises `PersonaError` if it is empty or too long."""
        gist, details = storable(gist).strip(), storable(details).strip()
        if not details:
            gist, details = gist[:PART_LENGTH], gist[PART_LENGTH:]
        if not gist or max(len(gist), len(details)) > PART_LENGTH:
            cause = f"一条记忆要有内容，要点和细节各不超过 {PART_LENGTH} 字"
            raise PersonaError(cause, "太长就拆成几条")
        (kind, salience), now = sort(gist), self._clock.now()
        about = Person(chat.number, "") if chat and not chat.is_group else None
        kind = kind if chat else Kind.CANON
        return Memory(chat, kind, gist, now, now, details, about, salience=salience)

    async def keep(self, chat: Chat | None, text: str, *, person: Person | None = None) -> Memory:
        """On somebody's explicit word: it is committed, or a `PersonaError` says why not."""
        memory = self.draft(chat, text)
        return await self.store(replace(memory, about=person or memory.about))

    async def store(self, memory: Memory) -> Memory:
        """Commit it as it is. Only the very same text is merged."""
        change = await self.prepare(memory, verbatim=True)
        await self.rows.database.announce_change(*change.statements)
        return change.memory

    async def prepare(
        self, memory: Memory, *, verbatim: bool = False, was_corrected: bool = False
    ) -> Change:
        """Saying a thing again strengthens it, and saying otherwise supersedes it."""
        lookup = await asyncio.to_thread(look_up, memory)
        for known in await self.rows.alike(Scope(memory.chat), lookup.essence):
            is_same_subject = _number(known) == _number(memory) and known.kind in LASTING
            if is_same_subject and (known.text == memory.text or not verbatim):
                return await self._said_again(known, memory)
        outdated = [] if verbatim else await self._outdated_by(memory, was_corrected)
        statements: list[sa.Executable] = [self.rows.insert(memory, lookup)]
        statements += [self.rows.update(old.id, superseded=True) for old in outdated]
        return Change(memory, statements, lookup.terms, len(outdated))

    async def prepare_unchecked(self, memory: Memory) -> Change:
        """As a new one, for when the store cannot say what it has."""
        lookup = await asyncio.to_thread(look_up, memory)
        return Change(memory, [self.rows.insert(memory, lookup)], lookup.terms)

    def apply(self, change: Change) -> None:
        """Queue it, for a turn, which must not wait for the database."""
        for statement in change.statements:
            self.rows.database.write(statement)
        if change.new_terms is not None:
            self.shelves.add(change.memory, change.new_terms)

    def strengthen(self, memory: Memory) -> sa.Update:
        strength, now = min(memory.strength + RECALL_GAIN, 100), self._clock.now()
        return self.rows.update(
            memory.id, strength=strength, recalls=memory.recalls + 1, recalled_at=now
        )

    async def embed_missing(self) -> int:
        if not self._meaning.model:
            return 0
        missing = await self.rows.without_vector(self._meaning.model, _BACKFILL_BATCH)
        vectors = await self._meaning.embed([each.text for each in missing], _BACKFILL_SECONDS)
        if vectors:
            await self.rows.database.change(
                *(
                    self.rows.update(
                        memory.id, vector=vector.tobytes(), vector_model=self._meaning.model
                    )
                    for memory, vector in zip(missing, vectors, strict=True)
                )
            )
            for chat in {memory.chat for memory in missing}:
                self.shelves.drop(Scope(chat))
        return len(vectors)

    async def counts(self) -> Counts:
        counts = Counts()
        for row in await self.rows.tally():
            counts.recalls += row.recalls
            if row.superseded:
                counts.corrections += row.number
            elif row.kind == Kind.THOUGHT:
                counts.thoughts = row.number
            elif row.kind in LASTING:
                counts.total += row.number
                counts.by_kind[row.kind] = row.number
        return counts

    async def _said_again(self, known: Memory, again: Memory) -> Change:
        strength = min(known.strength + RECALL_GAIN, 100)
        merged = replace(known, strength=strength, recalled_at=again.at)
        values: dict[str, object] = {"strength": strength, "recalled_at": again.at}
        if again.details and not known.details:
            merged = replace(merged, details=again.details)
            lookup = await asyncio.to_thread(look_up, merged)
            involves = f" {' '.join(sorted(known.involves | again.involves | {again.teller}))} "
            values |= {"details": again.details, "involves": involves, **lookup._asdict()}
        return Change(merged, [self.rows.update(known.id, **values)])

    async def _outdated_by(self, new: Memory, was_corrected: bool) -> list[Memory]:
        if not new.about or new.kind is Kind.CORRECTION:
            return []
        earlier = await self.rows.select(Selection(Scope(new.chat), new.about.number), _REPLACEABLE)
        rivals = [old for old in earlier if may_correct(new.teller, old)]
        sure = [
            old for old in rivals if replaces(_nameless(new), _nameless(old), was_corrected=False)
        ]
        if sure or not was_corrected:
            return sure
        return [
            old for old in rivals if replaces(_nameless(new), _nameless(old), was_corrected=True)
        ][:1]


def may_correct(person: str, memory: Memory) -> bool:
    """What somebody said of themselves is not overruled by anyone else."""
    return person in (memory.teller, _number(memory))


def look_up(memory: Memory) -> Lookup:
    """Blocks while the dictionary loads."""
    digest = hashlib.sha256(f"{memory.chat} {essence(_nameless(memory))}".encode()).hexdigest()[:20]
    terms = "" if memory.kind in WORKING else words.terms(f"{memory.gist}\n{memory.details}")
    return Lookup(digest, terms, words.TERMS_VERSION)


def _number(memory: Memory) -> str:
    return memory.about.number if memory.about else ""


def _nameless(memory: Memory) -> str:
    return memory.gist.removeprefix(memory.about.name if memory.about else "") or memory.gist


def _by_words(shelves: Sequence[Shelf], text: str, context: str, speaker: str) -> list[Hit]:
    return search([shelf.index for shelf in shelves], text, _CANDIDATES, context, speaker)


def _fused(shelves: Sequence[Shelf], hits: list[Hit], vector: Sequence[float]) -> list[Hit]:
    keys = [hit.key for hit in hits]
    near = [hit for shelf in shelves for hit in shelf.vectors.nearest(vector, _CANDIDATES, keys)]
    return fuse(hits, near, _CANDIDATES)
