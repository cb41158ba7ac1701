"""Opening a database: look before touching it, back it up, migrate it."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from persona.core.errors import StoreError
from persona.core.home import Home
from persona.core.log import logger
from persona.store import postgres
from persona.store.failures import as_store_error

_MIGRATIONS = Path(__file__).parent / "migrations"
_DRIVERS = {"sqlite": "sqlite+aiosqlite", "postgres": "postgresql+asyncpg"}
_CORRUPT_FIX = "文件没有被改动。从备份恢复它，或把它移走，程序会新建一个"


def locate(configured: str | None, home: Home) -> sa.URL:
    default = sa.URL.create("sqlite+aiosqlite", database=str(home.data / "persona.db"))
    if not configured:
        return default
    try:
        url = sa.make_url(configured)
        url = url.set(drivername=_DRIVERS[url.get_backend_name().removesuffix("ql")])
    except (ArgumentError, KeyError, ValueError):
        raise StoreError(
            "PERSONA__DATABASE_URL 读不懂", "写成 postgresql://用户:密码@主机/库名 的样子"
        ) from None
    if url.get_backend_name() != "sqlite":
        return url
    path = home.root / (url.database or "")
    if url.database in (None, "", ":memory:") or not home.holds(path):
        logger.warning(
            "PERSONA__DATABASE_URL 指的不是当前目录里的文件，已忽略，改用 data/persona.db"
        )
        return default
    return url.set(database=str(path))


async def open_engine(url: sa.URL, home: Home, now: datetime) -> AsyncEngine:
    """An engine on an up-to-date database, or a `StoreError` and the database as it was."""
    file = file_of(url)
    fix = "检查 data/ 的权限、磁盘空间和" if file else "检查 PostgreSQL 有没有启动，以及"
    with as_store_error("打不开数据库", f"{fix} PERSONA__DATABASE_URL"):
        if file:
            # Last in, first out: a connection's page cache is lost once another one has written.
            engine = create_async_engine(url, hide_parameters=True, pool_use_lifo=True)
        else:
            engine = postgres.create_engine(url)
        try:
            await (_prepare_file(engine, file, home, now) if file else _prepare_server(engine))
        except BaseException:
            await engine.dispose()
            raise
    return engine


def file_of(url: sa.URL) -> Path | None:
    return Path(url.database) if url.get_backend_name() == "sqlite" and url.database else None


async def _prepare_file(engine: AsyncEngine, file: Path, home: Home, now: datetime) -> None:
    await asyncio.to_thread(_check_file, file)
    sa.event.listen(engine.sync_engine, "connect", _tune_sqlite)
    async with engine.connect() as connection:
        version = await _known_version(connection)
        await connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        if version == _versions()[-1]:
            return
        if version:
            name = f"{file.stem}-{version}-{now:%Y%m%d-%H%M%S}.db"
            await asyncio.to_thread(_back_up, file, home.data / "backups" / name)
        # The driver would commit each DDL statement alone, and a crash leave half a schema.
        await connection.exec_driver_sql("BEGIN IMMEDIATE")
        await connection.run_sync(_migrate)
        await connection.commit()


async def _prepare_server(engine: AsyncEngine) -> None:
    async with engine.connect() as connection:
        await postgres.check_encoding(connection)
        if await _known_version(connection) == _versions()[-1]:
            return
    patient = postgres.create_engine(engine.url, patient=True)
    try:
        async with patient.begin() as connection:
            await postgres.wait_for_turn_to_migrate(connection)
            if await _known_version(connection) != _versions()[-1]:
                await connection.run_sync(_migrate)
    finally:
        await patient.dispose()


def _versions() -> list[str]:
    return sorted(path.name[:4] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))


async def _known_version(connection: AsyncConnection) -> str | None:
    version = await connection.run_sync(_version)
    if version is not None and version not in _versions():
        raise StoreError(
            "数据库来自更新的版本", "数据库没有被改动。升级 qq-persona，或换回旧的备份"
        )
    return version


def _check_file(file: Path) -> None:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(0o600)
        return
    try:
        # Read-only, so that closing does not fold the write-ahead log into a damaged file.
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as database:
            (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        raise StoreError(f"数据库 {file.name} 损坏了（{verdict.splitlines()[-1]}）", _CORRUPT_FIX)


def _tune_sqlite(connection: Any, _record: object) -> None:
    cursor = connection.cursor()
    cursor.execute("PRAGMA synchronous=NORMAL")  # with WAL, a killed process still loses nothing
    cursor.execute("PRAGMA secure_delete=ON")  # what is erased does not linger in free pages
    cursor.execute("PRAGMA cache_size=-512")  # in KB, for each connection; the system has the rest
    cursor.close()


def _version(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _back_up(file: Path, backup: Path) -> None:
    backup.parent.mkdir(parents=True, exist_ok=True)
    backup.touch(0o600)
    with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(backup)) as target:
        source.backup(target)
    logger.info("升级数据库之前，已备份到 {}", backup)


def _migrate(connection: sa.Connection) -> None:
    # Imported here because most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
