"""Whole tables at a time, on a connection of its own, so that no turn waits for one."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager
from itertools import islice
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from persona.core.errors import StoreError
from persona.store import postgres
from persona.store.failures import as_store_error, describe
from persona.store.opening import file_of

POSITION = "position"

_PAGE = 500


@asynccontextmanager
async def transaction(url: sa.URL, *, writing: bool) -> AsyncIterator[AsyncConnection]:
    """A reading one sees every table as of one moment. Raises `StoreError`."""
    if file_of(url):
        engine = create_async_engine(url, hide_parameters=True)
    else:
        engine = postgres.create_engine(url, patient=True)
    try:
        with as_store_error("连不上数据库"):
            connection = await engine.connect()
        async with aclosing(connection):
            if engine.dialect.name == "sqlite":
                await connection.exec_driver_sql("PRAGMA secure_delete=ON")
                await connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
            elif not writing:
                await connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection
            await connection.commit()
    except IntegrityError:
        raise StoreError("有重复的记录，所以一条也没有写", "换一份没有改动过的文件") from None
    except (SQLAlchemyError, ConnectionError, TimeoutError) as error:
        raise StoreError(f"数据库出错了（{describe(error)}）", "运行 qq-persona doctor") from None
    finally:
        await engine.dispose()


async def pages(
    connection: AsyncConnection, query: sa.Select[Any]
) -> AsyncIterator[Sequence[sa.Row[Any]]]:
    async with connection.stream(query) as result:
        async for page in result.partitions(_PAGE):
            yield page


async def insert(
    connection: AsyncConnection, table: sa.Table, rows: Iterable[dict[str, Any]]
) -> None:
    """In order, so that the database hands out positions in that order."""
    waiting = iter(rows)
    while page := list(islice(waiting, _PAGE)):
        await connection.execute(table.insert(), page)
