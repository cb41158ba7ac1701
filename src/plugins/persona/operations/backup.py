"""The whole home as one zip file, made and put back while the bot runs."""

import asyncio
import json
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from persona.character.cast import root_id_file
from persona.conversation.parts import Common
from persona.core.errors import FileError
from persona.core.files import replacing
from persona.core.home import Home
from persona.operations.bundle.folder import file_errors, files_in, is_safe_path
from persona.operations.bundle.format import compact, too_new
from persona.operations.bundle.move import moving
from persona.operations.bundle.rows import connect
from persona.store import bulk
from persona.store.cells import Row, reader, to_json
from persona.store.tables import metadata, revision

_FORMAT, _VERSION = "qq-persona-backup", 1
_MANIFEST, _ENV, _ENV_ASIDE = "backup.json", ".env", ".env.restored"
_FOLDERS = (".qq-persona", "data/snapshots", "data/last-good")
_MOST_FILE_BYTES = 2 * 1024**3
_LONGEST_ROW = 16 * 1024**2


@dataclass(frozen=True)
class Restored:
    replaced: Path
    """A backup of the home as it was."""
    env: Path | None
    """Where the backup's settings were put, if it had other ones."""


async def back_up(common: Common, path: Path | None = None, *, with_env: bool = False) -> Path:
    home = common.home
    path = path or dated_path(home, "home", common.clock.now(), ".zip")
    await common.database.flush()
    async with connect(common, writing=False) as connection:
        with file_errors("备份"), replacing(path, private=True) as file, _writable(file) as archive:
            archive.writestr(_MANIFEST, compact({"format": _FORMAT, "version": _VERSION}))
            for table in _tables().values():
                query = sa.select(*_columns(table)).order_by(*table.primary_key)
                with archive.open(f"tables/{table.name}.jsonl", "w", force_zip64=True) as member:
                    async for page in bulk.pages(connection, query):
                        lines = "".join(f"{compact(to_json(row._mapping))}\n" for row in page)
                        await asyncio.to_thread(member.write, lines.encode())
            await asyncio.to_thread(_add_files, archive, home, with_env)
    return path


async def restore(common: Common, path: Path) -> Restored:
    """Whole or not at all. The database need not be of the kind that was backed up."""
    home = common.home
    with _opened(path) as archive:
        contents = await asyncio.to_thread(_contents, archive, home)
        env, env_path = contents.pop(_ENV, None), None
        files = {home.root / name: content for name, content in contents.items()}
        with file_errors("恢复"):
            gone = [each for name, each in _files(home).items() if name not in contents]
            if env is not None and (env_path := _place_for_env(home, env)):
                files[env_path] = env
        replaced = dated_path(home, "before-restore", common.clock.now(), ".zip")
        await back_up(common, replaced)
        async with moving(common, files, gone) as connection:
            for table in _tables().values():
                await connection.execute(table.delete())
                await bulk.insert(connection, table, _rows(archive, table))
    return Restored(replaced, env_path)


def check_backup(path: Path, home: Home) -> None:
    """Raises `FileError` unless all of it can be read."""
    with _opened(path) as archive:
        _contents(archive, home)
        for table in _tables().values():
            for _ in _rows(archive, table):
                pass


def set_aside_if_corrupt(database: Path, home: Home, now: datetime) -> Path | None:
    """A damaged SQLite file can be neither backed up nor written to. Returns where it went."""
    try:
        with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as opened:
            if opened.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                return None
    except sqlite3.OperationalError:  # absent, locked or forbidden, which is not damage
        return None
    except sqlite3.DatabaseError:
        pass
    aside = dated_path(home, "corrupt", now, ".db")
    with file_errors("移走损坏的数据库"):
        aside.parent.mkdir(parents=True, exist_ok=True)
        for suffix in ("-wal", "-shm", ""):
            if (part := Path(f"{database}{suffix}")).exists():
                part.replace(f"{aside}{suffix}")
    return aside


def dated_path(home: Home, kind: str, now: datetime, suffix: str) -> Path:
    """A name under data/backups/ that is not taken."""
    stem, number = f"{kind}-{now:%Y%m%d-%H%M%S}", 1
    path = home.data / "backups" / f"{stem}{suffix}"
    while path.exists():
        number += 1
        path = path.with_name(f"{stem}-{number}{suffix}")
    return path


def _tables() -> dict[str, sa.Table]:
    # The revision must only ever rise, or a running bot could miss the change.
    return {name: table for name, table in metadata.tables.items() if table is not revision}


def _columns(table: sa.Table) -> list[sa.Column[Any]]:
    return [column for column in table.c if column.name != bulk.POSITION]


def _files(home: Home) -> dict[str, Path]:
    found = {
        f"{folder}/{name}": path
        for folder in _FOLDERS
        for name, path in files_in(home, home.root / folder).items()
    }
    return found | ({_id_name(home): root_id_file(home)} if root_id_file(home).is_file() else {})


def _id_name(home: Home) -> str:
    return root_id_file(home).relative_to(home.root).as_posix()


def _writable(file: Any) -> zipfile.ZipFile:
    return zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False)


def _add_files(archive: zipfile.ZipFile, home: Home, with_env: bool) -> None:
    files = _files(home) | ({_ENV: home.env_file} if with_env and home.env_file.is_file() else {})
    if sum(path.stat().st_size for path in files.values()) > _MOST_FILE_BYTES:
        raise FileError("角色的文件加起来超过了 2 GB 的上限", "删掉一些表情再备份")
    for name, path in files.items():
        archive.write(path, f"files/{name}")


def _place_for_env(home: Home, content: bytes) -> Path | None:
    """Never over the settings in use, which say which database is being restored."""
    if not home.env_file.exists():
        return home.env_file
    return None if home.env_file.read_bytes() == content else home.root / _ENV_ASIDE


def _unusable(what: str) -> FileError:
    return FileError(f"这份备份用不了：{what}", "什么都没有改动。换一份 qq-persona backup 做的备份")


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with file_errors("读备份"), zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError):
        raise _unusable("不是完整的 zip 文件") from None


def _contents(archive: zipfile.ZipFile, home: Home) -> dict[str, bytes]:
    _check_manifest(archive)
    members = {
        member.filename.removeprefix("files/"): member
        for member in archive.infolist()
        if member.filename.startswith("files/") and not member.is_dir()
    }
    if sum(member.file_size for member in members.values()) > _MOST_FILE_BYTES:
        raise _unusable("里面的文件超过了 2 GB 的上限")
    for name in members:
        inside = (name.removeprefix(f"{f}/") for f in _FOLDERS if name.startswith(f"{f}/"))
        if name not in (_ENV, _id_name(home)) and not any(map(is_safe_path, inside)):
            raise _unusable(f"{name[:80]!r} 不是该恢复的路径")
    return {name: archive.read(member) for name, member in members.items()}


def _check_manifest(archive: zipfile.ZipFile) -> None:
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise _unusable("它加了密码")
    try:
        with archive.open(_MANIFEST) as member:
            manifest = json.loads(member.read(1000))
        is_ours, is_newer = manifest["format"] == _FORMAT, manifest["version"] > _VERSION
    except (KeyError, TypeError, ValueError, RecursionError):
        is_ours = is_newer = False
    if not is_ours:
        raise _unusable(f"里面没有 {_MANIFEST}")
    stored = {name for name in archive.namelist() if name.startswith("tables/")} - {"tables/"}
    known = {f"tables/{name}.jsonl" for name in _tables()}
    if is_newer or stored - known:
        raise too_new()
    if not stored:
        raise _unusable("里面没有数据库")


def _rows(archive: zipfile.ZipFile, table: sa.Table) -> Iterator[Row]:
    """None from a backup that is older than the table."""
    if (name := f"tables/{table.name}.jsonl") not in archive.namelist():
        return
    read = reader(_columns(table))
    with archive.open(name) as member:
        for number, line in enumerate(iter(lambda: member.readline(_LONGEST_ROW), b""), 1):
            try:
                yield read(json.loads(line))
            except (ValueError, RecursionError):
                raise _unusable(f"{name} 第 {number} 行读不懂") from None
