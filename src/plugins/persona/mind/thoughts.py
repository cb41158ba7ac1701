"""What the character thinks and does not say. It may come back to it; nobody else sees it."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from types import MappingProxyType

from persona.core.memory import PART_LENGTH, Kind, Memory
from persona.core.text import one_line, shorten
from persona.core.turn import Faculty, Reply, Turn
from persona.mind.memory.correction import overlap
from persona.mind.memory.faculty import said_in
from persona.mind.memory.index import search
from persona.mind.memory.memories import Change, Memories, look_up
from persona.mind.memory.recall import Recalled
from persona.store.memories import Scope

PASSING, RECURRING, KEPT = 5, 30, 60
"""A thought's salience. One that recurs is put to the character when it sleeps."""

_RECURS_WITHIN = timedelta(hours=24)
_SAME_THOUGHT = 0.6


class Thoughts(Faculty):
    markers = MappingProxyType({"心想": "[[心想:…]] 没说出口的念头，偶尔才有"})

    def __init__(self, memories: Memories | None) -> None:
        self._memories = memories

    async def absorb(self, turn: Turn, reply: Reply) -> None:
        memories = self._memories
        text = shorten(
            one_line("；".join(marker.argument for marker in reply.markers)), PART_LENGTH
        )
        if not memories or not text.strip("；") or not turn.new or memories.rows.database.problem:
            return
        known = await memories.acquaintances(turn.chat)
        thought = said_in(turn, memories.draft(turn.chat, text), known)
        # It may be about whatever had just come back to it, without naming anyone.
        told = (turn.signal(Recalled) or Recalled()).told
        involves = thought.involves.union(*(memory.involves for memory in told))
        thought = replace(
            thought, kind=Kind.THOUGHT, salience=PASSING, strength=PASSING, involves=involves
        )
        if earlier := await _recent_twin(memories, thought):
            salience = max(earlier.salience, RECURRING)
            again = memories.rows.update(earlier.id, salience=salience, recalled_at=turn.at)
            memories.apply(Change(earlier, [again]))
        else:
            lookup = await asyncio.to_thread(look_up, thought)
            memories.apply(Change(thought, [memories.rows.insert(thought, lookup)], lookup.terms))


async def _recent_twin(memories: Memories, thought: Memory) -> Memory | None:
    scope = Scope(thought.chat)
    shelf = await memories.shelves.open(scope)
    hits = await asyncio.to_thread(search, [shelf.thoughts], thought.gist, 5)
    for other in (await memories.rows.with_ids([scope], [shelf.ids[h.key] for h in hits])).values():
        is_recent = thought.at - other.recalled_at < _RECURS_WITHIN
        if (
            is_recent
            and other.teller == thought.teller
            and overlap(other.gist, thought.gist) >= _SAME_THOUGHT
        ):
            return other
    return None
