"""Reads, and writes that never make a reply wait."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import DataError, IntegrityError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncEngine

from persona.core.clock import Clock
from persona.core.errors import StoreError
from persona.core.home import Home
from persona.core.log import logger
from persona.store.opening import describe, locate, open_engine
from persona.store.tables import metadata, revision

_BATCH_SECONDS = 0.25
_RETRY_SECONDS = 2
_MAX_WAITING = 20_000
_WRITE_FIX = "检查 data/ 的权限和磁盘空间，或运行 qq-persona doctor"
_REVISION = revision.select()
_ANNOUNCE = revision.update().values(number=revision.c.number + 1)


class _Write(NamedTuple):
    statement: sa.Executable
    values: Mapping[str, Any] | None


class Database:
    """With a `problem` it is in protected mode: reads find nothing and writes go nowhere."""

    def __init__(self, engine: AsyncEngine | None, problem: StoreError | None = None) -> None:
        self.problem = problem
        self._engine = engine
        self._waiting: list[_Write] = []
        self._writing = asyncio.Lock()
        self._hurry = asyncio.Event()
        self._writer: asyncio.Task[None] | None = None
        self._failing = False
        self._revision: int | None = None
        self._listeners: list[Callable[[], None]] = []

    @classmethod
    async def open(cls, url: str | None, home: Home, clock: Clock) -> "Database":
        try:
            database = cls(await open_engine(locate(url, home), home, clock.now()))
        except StoreError as problem:
            logger.error("保护模式：角色照常说话，但不读也不写数据库。{}", problem)
            return cls(None, problem)
        await database.look_for_outside_changes()
        return database

    async def close(self) -> None:
        if not await self.flush() and self._waiting:
            logger.error("退出时还有 {} 条记录没能写进数据库", len(self._waiting))
        if self._writer:
            self._writer.cancel()
        if self._engine:
            await self._engine.dispose()

    async def read(self, query: sa.Executable) -> Sequence[sa.Row[Any]]:
        """Raises `StoreError`. Writes that still wait are not seen; `flush` first to see them."""
        if self._engine is None:
            return []
        try:
            async with self._engine.connect() as connection:
                return (await connection.execute(query)).all()
        except (SQLAlchemyError, OSError) as error:
            raise StoreError(
                f"读数据库失败（{describe(error)}）", "运行 qq-persona doctor"
            ) from None

    def write(
        self, statement: sa.Executable, values: Mapping[str, Any] | None = None, *, now: bool = True
    ) -> None:
        """Queue a write, in order. Unless it is wanted `now`, it waits a moment for company."""
        if self._engine is None or len(self._waiting) >= _MAX_WAITING:
            return
        self._waiting.append(_Write(statement, values))
        if len(self._waiting) == _MAX_WAITING:
            logger.error("等着写进数据库的记录已有 {} 条，再来的只能丢弃", _MAX_WAITING)
        if now:
            self._hurry.set()
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_until_none_wait())

    async def change(self, *statements: sa.Executable, if_first_touches: int | None = None) -> int:
        """Commit them together, after all that is queued, or raise `StoreError`.

        For a change that somebody will be told has happened. Returns how many rows it touched,
        which is none if the first statement does not touch just as many as it was to.
        """
        if self._engine is None:
            raise self.problem or StoreError("数据库没有打开", "运行 qq-persona doctor")
        if not await self.flush():
            raise StoreError("写不进数据库", _WRITE_FIX)
        try:
            async with self._writing, self._engine.connect() as connection:
                counts: list[int] = []
                for statement in statements:
                    counts.append((await connection.execute(statement)).rowcount)
                    if if_first_touches not in (None, counts[0]):
                        return 0
                await connection.commit()
                return sum(counts)
        except (SQLAlchemyError, OSError) as error:
            raise StoreError(f"写不进数据库（{describe(error)}）", _WRITE_FIX) from None

    async def try_writing(self) -> StoreError | None:
        """What stands in the way of a write, found without changing anything."""
        try:
            await self.change(revision.update().values(number=revision.c.number))
        except StoreError as problem:
            return problem
        return None

    async def erase(self, person: str) -> None:
        """Remove a person from every table, and from the file's log of recent writes."""
        policies = ((table, table.info["policy"]) for table in metadata.tables.values())
        await self.announce_change(*(s for t, policy in policies for s in policy.erase(t, person)))
        if self._engine and self._engine.dialect.name == "sqlite":
            await self.read(sa.text("PRAGMA wal_checkpoint(TRUNCATE)"))

    def on_outside_change(self, drop_cache: Callable[[], None]) -> None:
        self._listeners.append(drop_cache)

    async def announce_change(self, *statements: sa.Executable) -> int:
        """A `change` after which every process drops what it has cached, and this one at once."""
        touched = await self.change(*statements, _ANNOUNCE)
        await self.look_for_outside_changes()
        return touched - 1

    async def look_for_outside_changes(self) -> None:
        try:
            rows = await self.read(_REVISION)
        except StoreError:
            return  # whoever needs the database next will hear of it, and the caches still serve
        if rows and rows[0].number != self._revision:
            self._revision = rows[0].number
            self.drop_caches()

    def drop_caches(self) -> None:
        if self._engine:  # in protected mode they are all that there is
            for drop_cache in self._listeners:
                drop_cache()

    async def catch_up(self) -> None:
        """Before a read that should see what is queued. A locked database holds it up briefly."""
        if self._waiting and not self._failing:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_BATCH_SECONDS):
                    await self.flush()

    async def flush(self) -> bool:
        """Whether everything queued so far is committed."""
        # Shielded: a commit that is cancelled halfway would leave it unknown what was written.
        return await asyncio.shield(self._commit_waiting())

    async def _write_until_none_wait(self) -> None:
        while self._waiting:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_BATCH_SECONDS):
                    await self._hurry.wait()
            self._hurry.clear()
            if not await self.flush():
                await asyncio.sleep(_RETRY_SECONDS)

    async def _commit_waiting(self) -> bool:
        if self._engine is None:
            return False
        async with self._writing:
            batch = self._waiting[:]
            try:
                await _commit(self._engine, batch)
            except (SQLAlchemyError, OSError) as error:
                if not self._failing:
                    logger.error("写数据库失败（{}），记录先留在内存里，稍后重试", describe(error))
                self._failing = True
                return False
            del self._waiting[: len(batch)]
            if self._failing:
                logger.info("数据库恢复了，积压的 {} 条记录已写入", len(batch))
            self._failing = False
            return True


async def _commit(engine: AsyncEngine, batch: Sequence[_Write]) -> None:
    if not batch:
        return
    try:
        async with engine.begin() as connection:
            for _, group in groupby(batch, key=lambda write: id(write.statement)):
                writes = list(group)
                rows = [write.values for write in writes if write.values is not None]
                await connection.execute(writes[0].statement, rows or None)
    except (IntegrityError, DataError) as error:
        # Retrying cannot help a row that the database refuses, and it must not hold up the rest.
        if len(batch) == 1:
            logger.error("数据库拒绝了一条记录（{}）", describe(error))
            return
        for write in batch:
            await _commit(engine, [write])
