"""What a character has said lately, over all its chats, for measuring."""

from datetime import datetime

import sqlalchemy as sa

from persona.core.trace import Outcome
from persona.store.database import Database
from persona.store.tables import messages, traces


async def own_lines(database: Database, character: str, count: int) -> list[tuple[datetime, str]]:
    """The model's words, without stickers and the engine's own lines. Oldest first."""
    query = (
        sa.select(messages.c.at, messages.c.text)
        .where(messages.c.character == character, messages.c.own, ~messages.c.withheld)
        .where(~messages.c.text.startswith("[["))
        .order_by(messages.c.position.desc())
        .limit(count)
    )
    await database.catch_up()
    return [(row.at, row.text) for row in reversed(await database.read(query))]


async def linted_turns(
    database: Database, character: str, count: int
) -> list[tuple[datetime, bool]]:
    """The latest turns that spoke, and whether the lint blocked a draft of each."""
    query = (
        sa.select(traces.c.at, traces.c.trace.contains('"findings":["').label("blocked"))
        .where(traces.c.character == character)
        .where(traces.c.trace.contains(f'"outcome":"{Outcome.SPOKE}"'))
        .order_by(traces.c.position.desc())
        .limit(count)
    )
    return [(row.at, bool(row.blocked)) for row in await database.read(query)]
