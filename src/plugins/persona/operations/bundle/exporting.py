"""From a character to its bundle."""

import asyncio
from pathlib import Path

import sqlalchemy as sa

from persona.character.cast import Role, roles
from persona.conversation.parts import Common, Parts
from persona.core.errors import FileError, StoreError
from persona.core.files import replacing
from persona.core.home import Home
from persona.core.log import known_secrets, logger
from persona.operations.bundle.folder import file_errors, own_files
from persona.operations.bundle.format import MAX_BUNDLE_BYTES, MAX_FILES, Bundle, write_bundle
from persona.operations.bundle.public import is_public_file, public_rows
from persona.operations.bundle.rows import Tables, connect, exported_tables, read_rows

_SHORTEST_KEY = 12  # a shorter password may be an ordinary word, which must not be altered


async def export_bundle(parts: Parts, path: Path, *, public: bool) -> Bundle:
    role = next(role for role in roles(parts.home) if role.home == parts.home)
    bundle = await gather(parts, role, public=public)
    await asyncio.to_thread(save, bundle, path)
    return bundle


async def gather(common: Common, role: Role, *, public: bool) -> Bundle:
    if not await common.database.flush():
        raise common.database.problem or StoreError("写不进数据库", "运行 qq-persona doctor")
    tables = {}
    async with connect(common, writing=False) as connection:
        for name, table in exported_tables().items():
            wanted = public_rows(table) if public else sa.true()
            tables[name] = await read_rows(connection, table, role.home.key, wanted)
    files = await asyncio.to_thread(_read_files, role.home, public)
    await asyncio.to_thread(_mask_secrets, files, tables)
    return Bundle(role.id, public, files, tables)


def save(bundle: Bundle, path: Path) -> None:
    content = write_bundle(bundle)
    if len(content) > MAX_BUNDLE_BYTES:
        raise _too_large()
    with file_errors("导出"), replacing(path, private=True) as file:
        file.write(content)


def _read_files(home: Home, public: bool) -> dict[str, bytes]:
    with file_errors("读角色的文件"):
        paths = {n: path for n, path in own_files(home).items() if not public or is_public_file(n)}
        size = sum(path.stat().st_size for path in paths.values())
        if size > MAX_BUNDLE_BYTES or len(paths) > MAX_FILES:
            raise _too_large()
        return {name: path.read_bytes() for name, path in paths.items()}


def _mask_secrets(files: dict[str, bytes], tables: Tables) -> None:
    """A key that was pasted into a file or a chat."""
    for secret in (each for each in known_secrets() if len(each) >= _SHORTEST_KEY):
        for name, content in files.items():
            if secret.encode() in content:
                logger.warning("{} 里有一个密钥，带走的那份里已换成 ***", name)
                files[name] = content.replace(secret.encode(), b"***")
        for row in (row for rows in tables.values() for row in rows):
            for name, value in row.items():
                if isinstance(value, str) and secret in value:
                    row[name] = value.replace(secret, "***")


def _too_large() -> FileError:
    cause = f"这个角色超过了 {MAX_BUNDLE_BYTES >> 20} MB 或 {MAX_FILES} 个文件的上限"
    return FileError(cause, "删掉一些表情，或者改用 qq-persona backup")
