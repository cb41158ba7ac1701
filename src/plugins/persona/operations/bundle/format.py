"""A bundle, and the JSON that it is written as."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from persona.character.cast import ID
from persona.core.errors import FileError
from persona.operations.bundle.folder import is_safe_path
from persona.store.cells import Row

FORMAT = "qq-persona-bundle"
VERSION = 1
MAX_BUNDLE_BYTES = 256 * 1024 * 1024
MAX_FILES = 20_000

_MARK = re.compile(rb'"format"\s{0,9}:\s{0,9}"%b"' % FORMAT.encode())


@dataclass(frozen=True)
class Bundle:
    id: str
    public: bool
    files: dict[str, bytes]
    """By their path in the character's folder."""
    tables: dict[str, list[Row]]
    """As JSON has them."""

    @property
    def heading(self) -> dict[str, object]:
        return {"format": FORMAT, "version": VERSION, "id": self.id, "public": self.public}


def damaged(what: str) -> FileError:
    return FileError(f"这份数据用不了：{what}", "什么都没有改动。改好它，或者重新导出一份")


def too_new() -> FileError:
    return FileError("这份数据来自更新的版本", "什么都没有改动。先升级 qq-persona")


def looks_like_bundle(data: object) -> bool:
    """Of a file's bytes or of parsed JSON. One that is cut short still does."""
    if isinstance(data, bytes):
        narrow = data.replace(b"\0", b"")  # as PowerShell saves it, it is UTF-16
        return b"{" in narrow[:64] and _MARK.search(narrow) is not None
    return isinstance(data, Mapping) and data.get("format") == FORMAT


def write_bundle(bundle: Bundle) -> bytes:
    """A file or a row to a line, so that two bundles can be compared with `diff`."""
    files = (f"{compact(path)}: {compact(_spelt(data))}" for path, data in bundle.files.items())
    tables = (
        f"{compact(name)}: [{_lines(map(compact, rows))}]" for name, rows in bundle.tables.items()
    )
    heading = compact(bundle.heading).removesuffix("}")
    return f'{heading},\n"files": {{{_lines(files)}}},\n"tables": {{{_lines(tables)}}}}}\n'.encode()


def read_bundle(data: bytes | Mapping[str, Any]) -> Bundle:
    """Rows are checked later, against their tables."""
    document = parse_json(data) if isinstance(data, bytes) else data
    character_id, public = read_heading(document)
    files, tables = document.get("files"), document.get("tables")
    if not isinstance(files, dict) or not isinstance(tables, dict):
        raise damaged("缺了 files 或 tables")
    if not all(isinstance(rows, list) for rows in tables.values()):
        raise damaged("tables 里的每一项都应该是列表")
    check_paths(files)
    return Bundle(character_id, public, {p: _content(p, f) for p, f in files.items()}, tables)


def read_heading(document: Any) -> tuple[str, bool]:
    """The ID, and whether it is public."""
    if not looks_like_bundle(document) or type(document.get("version")) is not int:
        raise damaged("缺了 format 或 version")
    if document["version"] > VERSION:
        raise too_new()
    character_id, public = document.get("id"), document.get("public", False)
    if document["version"] < 1 or not isinstance(public, bool):
        raise damaged("version 或 public 写得不对")
    if not isinstance(character_id, str) or not ID.fullmatch(character_id):
        raise damaged("编号应该像 AYOU-01 这样")
    return character_id, public


def check_paths(files: Mapping[str, object]) -> None:
    if len(files) > MAX_FILES:
        raise damaged(f"文件超过了 {MAX_FILES} 个的上限")
    for path in files:
        if not is_safe_path(path) or path.partition("/")[0].casefold() == "cast":
            raise damaged(f"{path[:80]!r} 不是角色文件夹里的路径")


def parse_json(data: bytes) -> Any:
    if len(data) > MAX_BUNDLE_BYTES:
        raise damaged(f"超过了 {MAX_BUNDLE_BYTES >> 20} MB 的上限")
    try:
        try:
            return json.loads(data)
        except UnicodeDecodeError:
            return json.loads(data.decode("gb18030"))
    except (ValueError, RecursionError):
        raise damaged("不是完整的 JSON，可能没传完") from None


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _lines(items: Iterable[str]) -> str:
    joined = ",\n".join(items)
    return f"\n{joined}\n" if joined else ""


def _spelt(content: bytes) -> dict[str, str]:
    try:
        return {"text": content.decode()}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(content).decode()}


def _content(path: str, spelt: object) -> bytes:
    try:
        match spelt:
            case {"text": str(text)}:
                return text.encode()
            case {"base64": str(text)}:
                return base64.b64decode(text, validate=True)
    except ValueError:
        pass
    raise damaged(f"{path} 的内容读不出来")
