"""The schema. Each table says whether it is exported, and how a person is erased from it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa


class Moment(sa.TypeDecorator[datetime]):
    """A time as seconds since 1970, which compares alike in every database and has no zone."""

    impl = sa.Double
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> float | None:
        return None if value is None else value.timestamp()

    def process_result_value(self, value: float | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)


@dataclass(frozen=True)
class Policy:
    exported: bool
    """It belongs to the character and moves house with it. Otherwise it is transient."""
    erase: Callable[[sa.Table, str], list[sa.Update | sa.Delete]]
    """The statements that remove all trace of the person with this number."""


def _erase_private(table: sa.Table, person: str) -> list[sa.Update | sa.Delete]:
    """Their rows anywhere, and everything in their private chat."""
    return [
        table.delete().where((table.c.person == person) | (table.c.chat == f"private:{person}"))
    ]


def _erase_messages(table: sa.Table, person: str) -> list[sa.Update | sa.Delete]:
    return [
        *_erase_private(table, person),
        *take_back(table.c.answers == person),  # a reply may repeat what they said
        table.update()
        .where(table.c.quote_person == person)
        .values(quote_person=None, quote_name=None, quote_text=None),
    ]


def take_back(which: sa.ColumnElement[bool]) -> list[sa.Update | sa.Delete]:
    """Delete these messages, and their words from those that quote them."""
    gone = sa.select(messages.c.chat, messages.c.platform_id).where(which).correlate(None)
    quoting = sa.tuple_(messages.c.chat, messages.c.quote_platform_id).in_(gone)
    return [
        messages.update().where(quoting).values(quote_text=None),
        messages.delete().where(which),
    ]


def involving(table: sa.Table, person: str) -> sa.ColumnElement[bool]:
    return table.c.involves.contains(f" {person} ", autoescape=True)


def _erase_memories(table: sa.Table, person: str) -> list[sa.Update | sa.Delete]:
    return [*_erase_private(table, person), table.delete().where(involving(table, person))]


def _erase_usage(table: sa.Table, person: str) -> list[sa.Update | sa.Delete]:
    # The tokens were spent all the same, so the row stays without its owner.
    return [
        table.update().where(table.c.person == person).values(person=None),
        table.update().where(table.c.chat == f"private:{person}").values(chat=None),
    ]


def _position() -> sa.Column[int]:
    """The order of writing, which holds even if the clock jumps."""
    return sa.Column(
        "position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True
    )


metadata = sa.MetaData()

messages = sa.Table(
    "messages",
    metadata,
    _position(),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("character", sa.Text, nullable=False),
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("person", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("own", sa.Boolean, nullable=False),
    sa.Column("addressed", sa.Boolean, nullable=False),
    sa.Column("withheld", sa.Boolean, nullable=False),
    sa.Column("digested", sa.Boolean, nullable=False),
    sa.Column("answers", sa.Text),
    sa.Column("platform_id", sa.Text),
    sa.Column("quote_platform_id", sa.Text),
    sa.Column("quote_person", sa.Text),
    sa.Column("quote_name", sa.Text),
    sa.Column("quote_text", sa.Text),
    sa.Index("messages_by_id", "id", unique=True),
    sa.Index("messages_by_chat", "character", "chat", "position"),
    sa.Index("messages_by_platform_id", "character", "chat", "platform_id"),
    sa.Index("messages_by_time", "at"),
    sa.Index("messages_to_digest", "character", "digested", "chat"),
    info={"policy": Policy(exported=True, erase=_erase_messages)},
)

traces = sa.Table(
    "traces",
    metadata,
    _position(),
    sa.Column("character", sa.Text, nullable=False),
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("person", sa.Text),
    sa.Column("trace", sa.Text, nullable=False),
    sa.Index("traces_by_chat", "chat", "position"),
    sa.Index("traces_by_time", "at"),
    info={"policy": Policy(exported=False, erase=_erase_private)},
)

usage = sa.Table(
    "usage",
    metadata,
    _position(),
    sa.Column("character", sa.Text, nullable=False),
    sa.Column("chat", sa.Text),
    sa.Column("at", Moment, nullable=False),
    sa.Column("person", sa.Text),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("input_tokens", sa.Integer, nullable=False),
    sa.Column("cached_tokens", sa.Integer, nullable=False),
    sa.Column("output_tokens", sa.Integer, nullable=False),
    sa.Column("estimated", sa.Boolean, nullable=False),
    sa.Index("usage_by_time", "at"),
    info={"policy": Policy(exported=False, erase=_erase_usage)},
)

states = sa.Table(
    "states",
    metadata,
    sa.Column("character", sa.Text, primary_key=True),
    sa.Column("chat", sa.Text, primary_key=True),
    sa.Column("person", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
    sa.Index("states_by_name", "character", "name"),
    info={"policy": Policy(exported=True, erase=_erase_private)},
)

reminders = sa.Table(
    "reminders",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("character", sa.Text, nullable=False),
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("person", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("due", Moment, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Index("reminders_by_time", "due"),
    info={"policy": Policy(exported=True, erase=_erase_private)},
)

memories = sa.Table(
    "memories",
    metadata,
    _position(),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("character", sa.Text, nullable=False),
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("gist", sa.Text, nullable=False),
    sa.Column("details", sa.Text, nullable=False),
    sa.Column("person", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("teller", sa.Text, nullable=False),
    sa.Column("involves", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("salience", sa.Integer, nullable=False),
    sa.Column("strength", sa.Integer, nullable=False),
    sa.Column("recalls", sa.Integer, nullable=False),
    sa.Column("recalled_at", Moment, nullable=False),
    sa.Column("superseded", sa.Boolean, nullable=False),
    # What follows is derived from the text, for finding it.
    sa.Column("essence", sa.Text, nullable=False),
    sa.Column("terms", sa.Text, nullable=False),
    sa.Column("terms_version", sa.Integer, nullable=False),
    sa.Column("vector", sa.LargeBinary),
    sa.Column("vector_model", sa.Text, nullable=False),
    # SQLite takes the index with the most columns matched, so the broad one must have the fewest.
    sa.Index("memories_by_id", "id", "character", unique=True),
    sa.Index("memories_by_chat", "chat", "position"),
    sa.Index("memories_by_essence", "essence", "character"),
    sa.Index("memories_by_person", "person", "character"),
    sa.Index("memories_by_vector_model", "vector_model"),
    info={"policy": Policy(exported=True, erase=_erase_memories)},
)

probes = sa.Table(
    "probes",
    metadata,
    _position(),
    sa.Column("character", sa.Text, nullable=False),
    sa.Column("chat", sa.Text, nullable=False),
    sa.Column("person", sa.Text, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    info={"policy": Policy(exported=True, erase=_erase_private)},
)

# One row, counted up by a change that other processes must not miss.
revision = sa.Table(
    "revision",
    metadata,
    sa.Column("number", sa.Integer, nullable=False),
    info={"policy": Policy(exported=False, erase=lambda table, person: [])},
)
