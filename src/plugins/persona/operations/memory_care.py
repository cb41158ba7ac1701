"""What an operator may do to memories. Looking at them strengthens none."""

import asyncio
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from persona.conversation.parts import Parts
from persona.core.chat import Chat
from persona.core.errors import PersonaError
from persona.core.memory import Memory
from persona.mind.memory.memories import look_up
from persona.store.memories import Scope, Selection
from persona.store.probes import ProbeLog

_BEST = 10


def describe(memory: Memory, now: datetime) -> dict[str, Any]:
    return {
        "id": memory.id,
        "chat": str(memory.chat) if memory.chat else "canon",
        "text": memory.text,
        "gist": memory.gist,
        "details": memory.details,
        "kind": memory.kind.value,
        "person": memory.about.number if memory.about else None,
        "source": memory.source,
        "at": memory.at.isoformat(),
        "salience": memory.salience,
        "strength": memory.strength,
        "recalls": memory.recalls,
        "retrievability": round(memory.retrievability(now), 3),
        "clarity": memory.clarity(now).value,
        "superseded": memory.superseded,
    }


async def search(parts: Parts, chat: Chat | None, text: str) -> list[Memory]:
    """The best ten. Where fewer share a word with the text, the newest fill the list."""
    best = {memory.id: memory for memory, _ in await parts.memories.find(chat, text)}
    for scope in await parts.memories.scopes(chat):
        if len(best) < _BEST:
            newest = await parts.memories.rows.select(Selection(scope), _BEST)
            best |= {memory.id: memory for memory in newest}
    return list(best.values())[:_BEST]


async def with_id(parts: Parts, id_prefix: str) -> Memory:
    found = await parts.memories.rows.starting_with(id_prefix.lower()) if id_prefix else []
    if len(found) != 1:
        cause = "有不止一条记忆的编号这样开头" if found else "没有这条记忆"
        raise PersonaError(cause, "用 qq-persona memory list 看编号")
    return found[0]


async def edit(parts: Parts, old: Memory, text: str | None, salience: int | None) -> Memory:
    """`text` is the gist, and after a `｜` the details."""
    memory = replace(old, salience=old.salience if salience is None else salience)
    values: dict[str, object] = {"salience": memory.salience}
    if text is not None:
        gist, _, details = text.partition("｜")
        draft = parts.memories.draft(old.chat, gist, details)
        memory = replace(memory, gist=draft.gist, details=draft.details)
        values |= {
            "gist": memory.gist,
            "details": memory.details,
            "vector": None,
            "vector_model": "",
        }
        values |= (await asyncio.to_thread(look_up, memory))._asdict()
    await parts.database.announce_change(parts.memories.rows.update(old.id, **values))
    return memory


async def delete(parts: Parts, memories: list[Memory]) -> int:
    return await parts.database.announce_change(
        parts.memories.rows.delete([m.id for m in memories])
    )


async def clear(parts: Parts, chat: Chat | None) -> int:
    return await parts.database.announce_change(parts.memories.rows.clear(Scope(chat)))


async def audit(parts: Parts) -> dict[str, Any]:
    """Numbers and fixed labels only."""
    probes = await ProbeLog(parts.database, parts.character).counts()
    asked, denied = probes.get("asked", 0), probes.get("denied", 0)
    return asdict(await parts.memories.counts()) | {
        "probes": asked,
        "confirmed": probes.get("confirmed", 0),
        "denied": denied,
        "denial_rate": round(denied / asked, 3) if asked else None,
    }
