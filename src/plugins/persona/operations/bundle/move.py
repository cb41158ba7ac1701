"""Changing files and rows together, so that even a killed process does both or neither.

Files are staged in a hidden folder. The rows' transaction also leaves a mark with that folder's
name, and from its commit on the move has happened: whoever finds the mark finishes it.
"""

import asyncio
import contextlib
import errno
import json
import os
import shutil
import time
from collections.abc import AsyncIterator, Collection, Mapping
from pathlib import Path

from sqlalchemy.ext.asyncio import AsyncConnection

from persona.character.model import PERSONA_FILE
from persona.conversation.parts import Common
from persona.core.chat import new_id
from persona.core.errors import FileError, PersonaError
from persona.core.files import replacing, writing_to_disk
from persona.core.home import Home
from persona.core.log import logger
from persona.operations.bundle.folder import file_errors
from persona.operations.bundle.rows import connect
from persona.store.database import Database
from persona.store.tables import states

_PREFIX = ".moving-"
_ABANDONED_AFTER = 24 * 3600  # seconds. A younger stage may be another process's


@contextlib.asynccontextmanager
async def moving(
    common: Common, files: Mapping[Path, bytes], gone: Collection[Path] = ()
) -> AsyncIterator[AsyncConnection]:
    """If the block's writes are committed, `files` are written and those `gone` are removed."""
    home, database = common.home, common.database
    # Beside the files and not under data/, which in a container is another file system.
    stage = home.cast.parent / f"{_PREFIX}{new_id()}"
    is_in_doubt = False
    try:
        with file_errors("写文件"):
            await asyncio.to_thread(_prepare, home, stage, files, gone)
        await database.flush()
        async with connect(common, writing=True) as connection:
            yield connection
            mark = {"character": "", "chat": "", "person": "", "name": stage.name, "value": "{}"}
            await connection.execute(states.insert(), mark)
            is_in_doubt = True
    finally:
        if not is_in_doubt:
            _discard(stage)
    await _finish(database, home, stage)


async def finish_moves(database: Database, home: Home) -> None:
    """Those that a process was killed in the middle of."""
    for stage in () if database.problem else sorted(home.cast.parent.glob(f"{_PREFIX}*")):
        try:
            if await database.read(states.select().where(states.c.name == stage.name)):
                await _finish(database, home, stage)
            elif time.time() - stage.stat().st_mtime > _ABANDONED_AFTER:
                _discard(stage)
        except (PersonaError, OSError) as error:
            logger.error("上次的导入或恢复还没做完：{}", error)


def _prepare(home: Home, stage: Path, files: Mapping[Path, bytes], gone: Collection[Path]) -> None:
    for path in (stage, *files, *gone):
        _check_way(home, path)
    (stage / "new").mkdir(parents=True)
    for path, content in files.items():
        staged = stage / "new" / path.relative_to(home.root)
        staged.parent.mkdir(parents=True, exist_ok=True)
        is_public = path.is_relative_to(home.cast.parent)
        staged.touch(0o644 if is_public else 0o600, exist_ok=False)
        with writing_to_disk(staged) as file:
            file.write(content)
    with replacing(stage / "gone.json", private=True) as plan:
        plan.write(json.dumps([path.relative_to(home.root).as_posix() for path in gone]).encode())


def _check_way(home: Home, path: Path) -> None:
    """What would stop the move after the commit must stop it before."""
    name = path.relative_to(home.root).as_posix()
    folder = next(parent for parent in path.parents if os.path.lexists(parent))
    if not home.holds(folder) and not path.is_relative_to(home.data):
        raise FileError(f"{name} 在一个指向主目录外面的链接里", "删掉这个链接再试")
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FileError(f"写不了 {name}", "检查权限，并移走同名的文件或文件夹")


async def _finish(database: Database, home: Home, stage: Path) -> None:
    try:
        await asyncio.to_thread(_put_in_place, home, stage)
    except OSError as error:
        cause = f"数据已经写好，但文件还没有全部就位（{error.strerror}）"
        raise FileError(cause, "检查磁盘空间和权限；下次启动时会接着做完") from error
    await database.announce_change(states.delete().where(states.c.name == stage.name))


def _put_in_place(home: Home, stage: Path) -> None:
    with contextlib.suppress(FileNotFoundError):  # another process got there first
        for path in (home.root / name for name in json.loads((stage / "gone.json").read_bytes())):
            path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                for folder in path.parents[: len(path.relative_to(home.root).parts) - 2]:
                    folder.rmdir()
    _merge(stage / "new", home.root)
    _discard(stage)


def _merge(source: Path, target: Path) -> None:
    """A new folder arrives in one rename, and the file that makes a character arrives last."""
    with contextlib.suppress(FileNotFoundError):
        if source.is_dir() and target.is_dir():
            for entry in sorted(source.iterdir(), key=lambda entry: entry.name == PERSONA_FILE):
                _merge(entry, target / entry.name)
            return
        try:
            source.replace(target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            shutil.move(source, target)


def _discard(stage: Path) -> None:
    shutil.rmtree(stage, ignore_errors=True)
