"""What the character said to others out of its memories of a person."""

import json

import sqlalchemy as sa

from persona.store.database import Database
from persona.store.tables import involving, memories, messages, take_back, traces

_AT_ONCE = 100  # SQLite limits how deep a condition may be


async def retellings_of(database: Database, person: str) -> list[sa.Update | sa.Delete]:
    """The statements that erase those replies. Only the traces know which they are."""
    await database.flush()
    theirs = sa.select(memories.c.id, memories.c.chat).where(involving(memories, person))
    rows = await database.read(theirs.where(memories.c.chat.startswith("group:")))
    sent: list[str] = []
    for start in range(0, len(rows), _AT_ONCE):
        some = rows[start : start + _AT_ONCE]
        query = sa.select(traces.c.trace).where(
            traces.c.chat.in_({row.chat for row in some}),
            traces.c.person.is_distinct_from(person),
            sa.or_(*(traces.c.trace.contains(f'"{row.id}"', autoescape=True) for row in some)),
        )
        for found in await database.read(query):
            sent += json.loads(found.trace)["sent"]
    return [
        statement
        for start in range(0, len(sent), _AT_ONCE)
        for statement in take_back(messages.c.id.in_(sent[start : start + _AT_ONCE]))
    ]
