"""Bringing in whatever people have: a bundle, a card, a lorebook, a relic or a folder of ours."""

import asyncio
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from persona.character import cards, cast
from persona.character.converting.own_folder import convert_own_folder
from persona.character.converting.result import Conversion, Placement
from persona.character.converting.tree import MEGABYTE, Tree, folder_tree, zip_tree
from persona.character.lore import looks_like_book, parse_book, read_json
from persona.character.model import PERSONA_FILE
from persona.character.relics import convert_relic, looks_like_relic
from persona.core.errors import FileError, PersonaError
from persona.core.home import Home
from persona.operations.bundle import MAX_BUNDLE_BYTES, import_bundle, looks_like_bundle
from persona.operations.snapshots import note_written, recorded
from persona.operations.staging import put_in_place, take_back
from persona.operations.troupe import Troupe

Kind = Literal["bundle", "card", "lorebook", "relic", "folder"]

MAX_FILE_BYTES = 64 * MEGABYTE
MAX_CANON = 2000

_ACCEPTED = "能导入的有：导出的包、角色卡、世界书、relic 文件夹，和带 PERSONA.md 的文件夹"
_NOT_IN_FILE_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]')
_ZIP, _JPEG = b"PK", b"\xff\xd8\xff"


@dataclass(frozen=True)
class Report:
    kind: Kind
    role: cast.Role
    """The new character, or the one that got the lorebook."""
    is_default: bool
    placements: tuple[Placement, ...] = ()
    warnings: tuple[str, ...] = ()
    memories: int = 0

    def as_json(self) -> dict[str, object]:
        home = self.role.home
        return {
            "kind": self.kind,
            "id": self.role.id,
            "name": next(iter(self.role.names), ""),
            "folder": home.character.relative_to(home.root).as_posix(),
            "default": self.is_default,
            "fields": [each._asdict() for each in self.placements],
            "warnings": list(self.warnings),
            "memories": self.memories,
        }


class _Found(NamedTuple):
    kind: Kind
    conversion: Conversion


async def import_path(troupe: Troupe, path: Path, current: Home | None = None) -> Report:
    """All of it arrives, or a `PersonaError` says why none did. Nothing is overwritten.

    A lorebook goes to `current`, or else to the default character, under the name of its file.
    """
    found = await asyncio.to_thread(_read, path)
    if isinstance(found, bytes):
        role = await import_bundle(troupe, found)
        await asyncio.to_thread(note_written, role.home, troupe.common.clock, "import")
        return Report("bundle", role, role.home == cast.default_member(role.home))
    kind, conversion = found
    if kind == "lorebook":
        home = current or cast.default_member(troupe.common.home)
        with recorded(home, troupe.common.clock, "import"):
            await asyncio.to_thread(_shelve, home, conversion)
    else:
        home = await _add_character(troupe, conversion)
        await asyncio.to_thread(note_written, home, troupe.common.clock, "import")
    role = next(each for each in await asyncio.to_thread(cast.roles, home) if each.home == home)
    placements, warnings = tuple(conversion.placements), tuple(conversion.warnings)
    is_default = home == cast.default_member(home)
    return Report(kind, role, is_default, placements, warnings, len(conversion.canon))


def _read(path: Path) -> _Found | bytes:
    """Bytes are a bundle's."""
    if path.is_dir():
        return _from_tree(folder_tree(path))
    content, name = _content_of(path), path.name
    if looks_like_bundle(content):
        return content
    if len(content) > MAX_FILE_BYTES:
        raise _too_big(name, MAX_FILE_BYTES)
    # RisuAI appends a CHARX to a JPEG, so that it shows as a picture.
    if content.startswith(_ZIP) or (content.startswith(_JPEG) and b"PK\5\6" in content[-200:]):
        return _from_tree(zip_tree(content, name))
    if content.startswith(cards.PNG_SIGNATURE):
        card = cards.card_in_png(content, name)
    elif content.startswith((_JPEG, b"RIFF", b"GIF8")):
        raise FileError(f"{name} 只是一张图片，里面读不到角色卡", "下载 PNG 原图，或改用 JSON")
    elif path.suffix.lower() == ".md":
        raise FileError(f"{name} 不能单独导入", "导入它所在的文件夹，或者把文件夹打成 zip")
    else:
        card = cards.parse_card(data := read_json(content, name), name)
        if not card and looks_like_book(data):
            return _Found("lorebook", _book(data, content, name))
    if not card:
        raise FileError(f"{name} 既不是角色卡，也不是世界书", _ACCEPTED)
    return _Found("card", cards.convert_card(card))


def _content_of(path: Path) -> bytes:
    limit = max(MAX_BUNDLE_BYTES, MAX_FILE_BYTES)
    try:
        if not path.is_file():
            raise FileError(f"找不到 {path.name} 这个文件或文件夹", "检查路径有没有写错")
        if path.stat().st_size > limit:
            raise _too_big(path.name, limit)
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"读不了 {path.name}（{error.strerror}）", "检查文件的权限") from error


def _too_big(name: str, limit: int) -> FileError:
    return FileError(f"{name} 超过了 {limit // MEGABYTE} MB 的上限", "确认没有选错文件")


def _from_tree(tree: Tree) -> _Found:
    if tree.find(PERSONA_FILE):
        return _Found("folder", convert_own_folder(tree))
    if card := cards.card_in_charx(tree):
        return _Found("card", cards.convert_card(card))
    if looks_like_relic(tree):
        return _Found("relic", convert_relic(tree))
    raise FileError(f"{tree.name} 里没有 SKILL.md、PERSONA.md 或角色卡 card.json", _ACCEPTED)


def _book(data: object, content: bytes, name: str) -> Conversion:
    book = parse_book(data, name)
    stem = _NOT_IN_FILE_NAMES.sub("_", Path(name).stem).lstrip(".~ ")[:60] or "book"
    placements = [Placement("entries", f"{len(book.entries)} 个条目，下一轮起生效")]
    return Conversion(stem, {stem: content}, [], placements, [*book.problems[:10]])


def _shelve(home: Home, book: Conversion) -> None:
    content, number = book.files[book.name], 1
    name = f"lore/{book.name}.json"
    while os.path.lexists(path := home.character / name):
        if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
            book.place("文件", f"已经在 {name} 里了")
            return
        number += 1
        name = f"lore/{book.name}-{number}.json"
    put_in_place(home, {name: content})
    book.place("文件", name)


async def _add_character(troupe: Troupe, conversion: Conversion) -> Home:
    common = troupe.common
    if len(conversion.canon) > MAX_CANON:
        raise PersonaError(f"要存的记忆超过了 {MAX_CANON} 条的上限", "删减内容后再导入")
    is_first = (
        cast.is_vacant(common.home)
        and len(cast.members(common.home)) == 1
        and not common.settings.fallback_persona
    )
    home = await asyncio.to_thread(_home_for, common.home, conversion, is_first)
    memories, statements = troupe.engine(home).parts.memories, []
    for text, origin in dict.fromkeys(conversion.canon):
        memory = replace(memories.draft(None, text), source="import", origin=origin)
        statements += (await memories.prepare(memory, verbatim=True)).statements
    written = put_in_place(home, conversion.files, as_new=bool(home.member))
    try:
        await common.database.announce_change(*statements)
    except BaseException:
        take_back(home, written)
        raise
    if is_first and home.member:
        cast.make_default(cast.Role(home, home.member, ()))
        await common.database.announce_change()
    return home


def _home_for(home: Home, conversion: Conversion, is_first: bool) -> Home:
    if is_first and not any((home.character / name).exists() for name in conversion.files):
        return home
    taken = [role.id for role in cast.roles(home) if role.home.member or not cast.is_vacant(home)]
    return home.of(cast.next_id(cast.stem_for(conversion.name), taken))
