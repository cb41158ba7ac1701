"""Reads, and writes that never make a reply wait."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from persona.core.clock import Clock
from persona.core.errors import StoreError
from persona.core.home import Home
from persona.core.log import logger
from persona.store import postgres
from persona.store.failures import as_store_error, describe, is_refusal
from persona.store.locks import Locks
from persona.store.opening import file_of, locate, open_engine
from persona.store.peephole import Peephole
from persona.store.tables import metadata, revision

_BATCH_SECONDS = 0.25
_RETRY_SECONDS = 2
_LEAVE_ALONE_SECONDS = 15
_ASK_AGAIN_SECONDS = (0.1, 0.5, 1, 2, 4)
_MAX_WAITING = 20_000
_WRITE_FIX = "检查数据库的连接、权限和磁盘空间，或运行 qq-persona doctor"
_REVISION = revision.select()
_ANNOUNCE = revision.update().values(number=revision.c.number + 1)


class _Write(NamedTuple):
    statement: sa.Executable
    values: Mapping[str, Any] | None


class _InDoubt(NamedTuple):
    """A commit that was sent to PostgreSQL and not answered."""

    transaction: int
    writes: int


class Database:
    """With a `problem` it is in protected mode: reads find nothing and writes go nowhere."""

    def __init__(self, engine: AsyncEngine | None, problem: StoreError | None = None) -> None:
        self.problem = problem
        self.locks = Locks()
        self._engine = engine
        self._open_again: Callable[[], Awaitable[None]] | None = None
        self._in_doubt: _InDoubt | None = None
        self._silent_until = 0.0
        self._waiting: list[_Write] = []
        self._writing = asyncio.Lock()
        self._hurry = asyncio.Event()
        self._writer: asyncio.Task[None] | None = None
        self._failing = False
        self._peephole: Peephole | None = None
        self._revision: int | None = None
        self._listeners: list[Callable[[], None]] = []

    @classmethod
    async def open(cls, url: str | None, home: Home, clock: Clock) -> "Database":
        database = cls(None)
        try:
            located = locate(url, home)
            attach = partial(database._attach, located, home, clock)
            database._open_again = None if file_of(located) else attach
            await attach()
        except StoreError as problem:
            logger.error("保护模式：角色照常说话，但不读也不写数据库。{}", problem)
            database.problem = problem
        return database

    @property
    def is_shared(self) -> bool:
        """Whether it is on a server, where other bots may be writing."""
        return self._engine is not None and self._engine.dialect.name == "postgresql"

    async def recover(self) -> None:
        """Leave protected mode, if a server that was down at the start has come up."""
        if self._engine is None and self._open_again:
            with contextlib.suppress(StoreError):
                await self._open_again()
                logger.info("连上数据库了，保护模式结束")

    async def _attach(self, url: sa.URL, home: Home, clock: Clock) -> None:
        self._engine = await open_engine(url, home, clock.now())
        self.problem, self.locks = None, Locks(self._engine, clock)
        self._peephole = Peephole(file) if (file := file_of(url)) else None
        self.drop_caches()  # what protected mode left in them must not be written over the real
        await self.look_for_outside_changes()

    async def close(self) -> None:
        if not await self.flush() and self._waiting:
            logger.error("退出时还有 {} 条记录没能写进数据库", len(self._waiting))
        if self._writer:
            self._writer.cancel()
        if self._peephole:
            self._peephole.close()
        if self._engine:
            await self._engine.dispose()

    async def read(self, query: sa.Executable) -> Sequence[sa.Row[Any]]:
        """Raises `StoreError`. Writes that still wait are not seen; `flush` first to see them."""
        if self._engine is None:
            return []
        now = asyncio.get_running_loop().time
        with as_store_error("读数据库失败"):
            if now() < self._silent_until:  # or each read of a turn would wait in its turn
                raise TimeoutError
            try:
                async with self._engine.connect() as connection:
                    return (await connection.execute(query)).all()
            except TimeoutError:
                self._silent_until = now() + _LEAVE_ALONE_SECONDS
                raise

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
        with as_store_error("写不进数据库", _WRITE_FIX):
            async with self._writing, self._engine.connect() as connection:
                counts: list[int] = []
                for statement in statements:
                    counts.append((await connection.execute(statement)).rowcount)
                    if if_first_touches not in (None, counts[0]):
                        return 0
                await self._commit_for_certain(connection)
                return sum(counts)

    async def try_writing(self) -> StoreError | None:
        """What stands in the way of a write, found without changing anything."""
        try:
            await self.change(revision.update().values(number=revision.c.number))
        except StoreError as problem:
            return problem
        return None

    async def erase(self, person: str, *besides: sa.Executable) -> bool:
        """Remove a person from every table and the file's log of writes. Whether it had them."""
        policies = ((table, table.info["policy"]) for table in metadata.tables.values())
        erasing = (each for table, policy in policies for each in policy.erase(table, person))
        touched = await self.announce_change(*besides, *erasing)
        if self._engine and self._engine.dialect.name == "sqlite":
            await self.read(sa.text("PRAGMA wal_checkpoint(TRUNCATE)"))
        return touched > 0

    def on_outside_change(self, drop_cache: Callable[[], None]) -> None:
        self._listeners.append(drop_cache)

    async def announce_change(self, *statements: sa.Executable) -> int:
        """A `change` after which every process drops what it has cached, and this one at once."""
        touched = await self.change(*statements, _ANNOUNCE)
        await self.look_for_outside_changes()
        return touched - 1

    async def look_for_outside_changes(self) -> None:
        try:
            rows = self._peephole.look() if self._peephole else await self.read(_REVISION)
        except StoreError:
            return  # whoever needs the database next will hear of it, and the caches still serve
        if rows and rows[0][0] != self._revision:
            self._revision = rows[0][0]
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
            count = len(self._waiting)
            try:
                await self._commit_first(self._engine, count - await self._settle_doubt())
            except Exception as error:  # noqa: BLE001 - asyncpg's own types get past SQLAlchemy
                if not self._failing:
                    logger.error("写数据库失败（{}），记录先留在内存里，稍后重试", describe(error))
                self._failing = True
                return False
            if self._failing:
                logger.info("数据库恢复了，积压的 {} 条记录已写入", count)
            self._failing = False
            return True

    async def _commit_first(self, engine: AsyncEngine, count: int) -> None:
        """Writes leave the queue as they are committed, so that none is made twice."""
        if not count:
            return
        try:
            async with engine.begin() as connection:
                await _execute(connection, self._waiting[:count])
                if self.is_shared:
                    self._in_doubt = _InDoubt(await postgres.transaction_id(connection), count)
        except Exception as error:
            if not is_refusal(error):
                raise
            # Retrying cannot help a row that is refused, and it must not hold up the rest.
            if count > 1:
                await self._commit_first(engine, count // 2)
                await self._commit_first(engine, count - count // 2)
                return
            logger.error("数据库拒绝了一条记录（{}）", describe(error))
        self._in_doubt = None
        del self._waiting[:count]

    async def _settle_doubt(self) -> int:
        """How many of the waiting writes turn out to be committed already."""
        if not (self._engine and (doubt := self._in_doubt)):
            return 0
        done = doubt.writes if await postgres.was_committed(self._engine, doubt.transaction) else 0
        self._in_doubt = None
        del self._waiting[:done]
        return done

    async def _commit_for_certain(self, connection: AsyncConnection) -> None:
        """If the answer is lost on the way, the server is asked what became of the commit."""
        transaction = await postgres.transaction_id(connection) if self.is_shared else None
        try:
            await connection.commit()
        except Exception:
            if transaction is None or not await _turns_out_committed(connection, transaction):
                raise


async def _execute(connection: AsyncConnection, batch: Sequence[_Write]) -> None:
    for _, group in groupby(batch, key=lambda write: id(write.statement)):
        writes = list(group)
        rows = [write.values for write in writes if write.values is not None]
        await connection.execute(writes[0].statement, rows or None)


async def _turns_out_committed(lost: AsyncConnection, transaction: int) -> bool:
    await lost.invalidate()
    for seconds in _ASK_AGAIN_SECONDS:
        await asyncio.sleep(seconds)
        with contextlib.suppress(StoreError), as_store_error("问不到提交的结果"):
            return await postgres.was_committed(lost.engine, transaction)
    raise StoreError("提交时和数据库断开了，不知道有没有写进去", "等数据库恢复后核对一下")
