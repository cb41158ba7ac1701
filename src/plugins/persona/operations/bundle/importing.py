"""From a bundle to a character: a new one, or one that is here already."""

import asyncio
from collections.abc import Mapping
from typing import Any

from persona.character.cast import Role, choice_file, is_vacant, next_id, roles, root_id_file
from persona.conversation.parts import Common
from persona.core.errors import FileError
from persona.operations.bundle.folder import file_errors, own_files
from persona.operations.bundle.format import Bundle, read_bundle
from persona.operations.bundle.move import moving
from persona.operations.bundle.rows import (
    add_rows,
    checked,
    connect,
    exported_tables,
    has_rows,
    remove_rows,
)
from persona.operations.snapshots import recorded
from persona.operations.troupe import Troupe


async def import_bundle(troupe: Troupe, data: bytes | Mapping[str, Any]) -> Role:
    """`data` is the file's bytes, or its JSON. On a `PersonaError` nothing has changed."""
    return await move_in(troupe.common, await asyncio.to_thread(read_bundle, data))


async def move_in(common: Common, bundle: Bundle) -> Role:
    tables, root = await asyncio.to_thread(checked, bundle.tables), common.home.of("")
    everyone = roles(root)
    is_first = is_vacant(root) and len(everyone) == 1
    with file_errors("读角色的文件"):
        is_empty = is_first and not own_files(root)
    await common.database.flush()
    async with connect(common, writing=False) as connection:
        if is_empty and not await has_rows(connection, root.key):
            home, notes = root, {root_id_file(root): bundle.id}
        else:
            new_id, taken = bundle.id, [role.id for role in everyone]
            # The rows of a character whose folder was deleted are still its own.
            while new_id in taken or await has_rows(connection, new_id):
                taken.append(new_id)
                new_id = next_id(bundle.id[:-3], taken)
            home, notes = root.of(new_id), {choice_file(root): new_id} if is_first else {}
    if home.member and not bundle.files:
        raise FileError("这份导出里没有角色的文件", "把它导入一个空文件夹")
    files = {home.character / name: content for name, content in bundle.files.items()}
    files |= {path: f"{text}\n".encode() for path, text in notes.items()}
    with recorded(home, common.clock, f"导入 {bundle.id}"):
        async with moving(common, files) as connection:
            if await has_rows(connection, home.key):
                raise FileError("同时有别的角色在搬进来", "再试一次")
            await add_rows(connection, home.key, tables)
    return next(role for role in roles(root) if role.home == home)


async def update(common: Common, role: Role, old: Bundle, new: Bundle) -> None:
    """Turn what `old` holds of the character into `new`, and leave the rest of it alone."""
    differing = {
        name: new.tables.get(name, [])
        for name in exported_tables() | new.tables
        if old.tables.get(name) != new.tables.get(name, [])
    }
    tables, folder = await asyncio.to_thread(checked, differing), role.home.character
    files = {folder / name: data for name, data in new.files.items() if old.files.get(name) != data}
    gone = [folder / name for name in old.files if name not in new.files]
    with recorded(role.home, common.clock, "从远端拉取"):
        async with moving(common, files, gone) as connection:
            for name, rows in tables.items():
                await remove_rows(connection, role.home.key, name, [*old.tables[name], *rows])
            await add_rows(connection, role.home.key, tables)
