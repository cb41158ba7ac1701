"""A character's rows: which of them travel, how they are checked, and how they are put back."""

import json
from collections.abc import Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from persona.conversation.parts import Common
from persona.core.chat import Chat, Person
from persona.core.home import Home
from persona.core.memory import Kind, Memory
from persona.core.settings import Settings
from persona.mind.memory.memories import look_up
from persona.operations.bundle.format import damaged
from persona.store import bulk
from persona.store.cells import Row, reader, to_json
from persona.store.opening import locate
from persona.store.tables import memories, metadata, reminders

Tables = dict[str, list[Row]]

_DERIVED = {"memories": ("essence", "terms", "terms_version", "vector", "vector_model")}
_COPY_MARK = "@"
"""Where an id is unique in the whole home, a copy beside its original is stored as `id@key`."""


def exported_tables() -> dict[str, sa.Table]:
    tables = sorted(metadata.tables.items())
    return {name: table for name, table in tables if table.info["policy"].exported}


def database_url(settings: Settings, home: Home) -> sa.URL:
    return locate(settings.database_url.get_secret_value() if settings.database_url else None, home)


def connect(common: Common, *, writing: bool) -> AbstractAsyncContextManager[AsyncConnection]:
    if common.database.problem:
        raise common.database.problem
    return bulk.transaction(database_url(common.settings, common.home), writing=writing)


async def read_rows(
    connection: AsyncConnection, table: sa.Table, key: str, condition: sa.ColumnElement[bool]
) -> list[Row]:
    query = sa.select(*_columns(table)).where(table.c.character == key, condition)
    is_ordered = bulk.POSITION in table.c
    rows: list[Row] = []
    async for page in bulk.pages(
        connection, query.order_by(table.c.position) if is_ordered else query
    ):
        rows += (to_json(row._mapping) for row in page)
    if _has_shared_ids(table):
        for row in rows:
            row["id"] = row["id"].removesuffix(_COPY_MARK + key)
    if not is_ordered:  # here, because databases do not agree on how text sorts
        names = _identity(table)
        rows.sort(key=lambda row: [row[name] for name in names])
    return rows


async def has_rows(connection: AsyncConnection, key: str) -> bool:
    for table in exported_tables().values():
        if await connection.scalar(sa.select(sa.exists().where(table.c.character == key))):
            return True
    return False


def checked(tables: Mapping[str, Iterable[object]]) -> Tables:
    """As the store takes them, with what is derived made afresh. It blocks."""
    known, ready = exported_tables(), {}
    for name, rows in tables.items():
        if name not in known:
            raise damaged(f"有不认识的表 {name[:40]!r}，可能来自更新的版本")
        read, done = reader(_columns(known[name])), list[Row]()
        try:
            for row in rows:
                done.append(_completed(name, read(row)))
        except ValueError as error:
            raise damaged(f"{name} 的第 {len(done) + 1} 条，{error}") from None
        ready[name] = done
    return ready


async def add_rows(connection: AsyncConnection, key: str, tables: Tables) -> None:
    for name, rows in tables.items():
        table = metadata.tables[name]
        if _has_shared_ids(table):
            taken = set(await connection.scalars(sa.select(table.c.id)))
            if table is reminders:  # the original will ring, and once is enough
                rows = [row for row in rows if row["id"] not in taken]
            rows = [r | {"id": r["id"] + _COPY_MARK + key} if r["id"] in taken else r for r in rows]
        await bulk.insert(connection, table, (row | {"character": key} for row in rows))


async def remove_rows(connection: AsyncConnection, key: str, name: str, rows: list[Row]) -> None:
    """Just these, so that what is private or was written a moment ago stays."""
    table = metadata.tables[name]
    own, names = table.delete().where(table.c.character == key), _identity(table)
    if _has_shared_ids(table):
        rows = [*rows, *({"id": row["id"] + _COPY_MARK + key} for row in rows)]
    if rows and names:
        statement = own.where(*(table.c[name] == sa.bindparam(f"_{name}") for name in names))
        await connection.execute(statement, [{f"_{n}": row[n] for n in names} for row in rows])
    elif rows:
        await connection.execute(own)


def _columns(table: sa.Table) -> list[sa.Column[Any]]:
    left_out = (bulk.POSITION, "character", *_DERIVED.get(table.name, ()))
    return [column for column in table.c if column.name not in left_out]


def _unique_keys(table: sa.Table) -> list[list[str]]:
    keys = (table.primary_key.columns, *(index.columns for index in table.indexes if index.unique))
    return [key.keys() for key in keys if bulk.POSITION not in key]


def _identity(table: sa.Table) -> list[str]:
    return [name for name in next(iter(_unique_keys(table)), []) if name != "character"]


def _has_shared_ids(table: sa.Table) -> bool:
    return ["id"] in _unique_keys(table)


def _completed(name: str, row: Row) -> Row:
    try:
        chat = Chat.parse(row["chat"]) if row.get("chat") else None
    except ValueError:
        raise ValueError("chat 应该是 group:群号 或 private:QQ号") from None
    if chat is None and name in ("messages", "reminders"):
        raise ValueError("chat 不能是空的")
    if name == "states" and not _is_document(row["value"]):
        raise ValueError("value 不是 JSON 对象")
    return row | _derived(row, chat) if name == memories.name else row


def _is_document(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _derived(row: Row, chat: Chat | None) -> Row:
    if row["kind"] not in list(Kind):
        raise ValueError("kind 不是认识的类别")
    if not (0 <= row["salience"] <= 100 and 0 <= row["strength"] <= 100 and row["recalls"] >= 0):
        raise ValueError("salience 和 strength 要在 0 到 100 之间，recalls 不能是负数")
    about = Person(row["person"], row["name"]) if row["person"] else None
    kind, at = Kind(row["kind"]), row["at"]
    memory = Memory(chat, kind, row["gist"], at, at, row["details"], about)
    return look_up(memory)._asdict() | {"vector": None, "vector_model": ""}
