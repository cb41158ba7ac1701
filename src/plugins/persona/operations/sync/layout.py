"""A bundle as two trees of files, and back. Nothing is in both."""

import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum

from persona.character.model import IDENTITY_FILES, PERSONA_FILE, STYLE_FILE
from persona.core.memory import LASTING
from persona.operations.bundle.folder import is_safe_path
from persona.operations.bundle.format import (
    Bundle,
    check_paths,
    compact,
    damaged,
    parse_json,
    read_heading,
)
from persona.operations.bundle.public import AVATAR
from persona.operations.sync import pages
from persona.operations.sync.git import Tree
from persona.store.cells import Row

HOME_PAGE = "Home.md"
HEADING = "character.json"

_TABLE = re.compile(r"tables/(\w+)\.jsonl")
_FILES = "files/"


class Place(StrEnum):
    # The wiki is pushed first, so that a character that can be found is never without identity.
    WIKI = "wiki"
    STATE = "state"


Trees = dict[Place, Tree]


def is_ours(place: Place, path: str) -> bool:
    """Whatever else somebody keeps there, such as a README, is neither read nor removed."""
    if place is Place.WIKI:
        return _is_identity(path) or pages.PAGE.fullmatch(path) is not None
    if path.startswith(_FILES):
        name = path.removeprefix(_FILES)
        return is_safe_path(name) and not _is_identity(name)
    return path == HEADING or _TABLE.fullmatch(path) is not None


def split(bundle: Bundle) -> Trees:
    wiki = {path: data for path, data in bundle.files.items() if _is_identity(path)}
    state = {_FILES + path: data for path, data in bundle.files.items() if path not in wiki}
    state[HEADING] = f"{compact(bundle.heading)}\n".encode()
    by_page, rest = defaultdict[str, list[Row]](list), []
    for memory in bundle.tables.get("memories", []):
        if memory["kind"] in LASTING:
            by_page[pages.page_name(memory["chat"])].append(memory)
            rest.append({name: memory[name] for name in ("id", *pages.WEAR)})
        else:
            rest.append(memory)
    wiki |= {page: pages.write_page(page, rows) for page, rows in by_page.items()}
    for name, rows in (bundle.tables | {"memories": rest}).items():
        if rows:
            state[f"tables/{name}.jsonl"] = "".join(f"{compact(row)}\n" for row in rows).encode()
    return {Place.WIKI: wiki, Place.STATE: state}


def join(trees: Trees, now: datetime) -> Bundle:
    wiki, state = trees[Place.WIKI], trees[Place.STATE]
    character_id, public = heading_of(state)
    files = {path: data for path, data in wiki.items() if _is_identity(path)}
    files |= {p.removeprefix(_FILES): data for p, data in state.items() if p.startswith(_FILES)}
    check_paths(files)
    tables = {
        found[1]: [parse_json(line) for line in data.splitlines() if line.strip()]
        for path, data in state.items()
        if (found := _TABLE.fullmatch(path))
    }
    written = [
        memory
        for page in filter(pages.PAGE.fullmatch, sorted(wiki))
        for memory in pages.read_page(page, wiki[page], now)
    ]
    tables["memories"] = _memories(written, tables.get("memories", []))
    return Bundle(character_id, public, files, tables)


def heading_of(state: Tree) -> tuple[str, bool]:
    return read_heading(parse_json(state.get(HEADING, b"{}")))


def home_page(title: str, wiki: Mapping[str, bytes]) -> bytes:
    """The wiki's front page, made from its other pages."""
    lines = [f"# {pages.escape(title)}", ""]
    if pictures := sorted(filter(AVATAR.fullmatch, wiki), key=_as_portrait):
        lines += [f"![头像]({pictures[0]})", ""]
    titles = {PERSONA_FILE: "人设", STYLE_FILE: "说话风格"}
    titles |= {page: pages.title_of(page) for page in filter(pages.PAGE.fullmatch, sorted(wiki))}
    lines += [f"- [{text}]({page[:-3]})" for page, text in titles.items() if page in wiki]
    return "\n".join([*lines, "", "这一页是自动生成的，别的页面都可以改。", ""]).encode()


def _as_portrait(path: str) -> tuple[bool, bool, str]:
    return not path.endswith(".png"), "512" not in path, path


def _is_identity(path: str) -> bool:
    return path in IDENTITY_FILES or AVATAR.fullmatch(path) is not None


def _memories(written: list[Row], listed: list[Row]) -> list[Row]:
    """The list has their order and wear. One that is gone from its page is forgotten."""
    waiting = {
        row["id"]: {"strength": 40, "recalls": 0, "recalled_at": row["at"]} | row for row in written
    }
    if len(waiting) < len(written):
        raise damaged("记忆的页面里有重复的行；复制一行时要去掉末尾的注释")
    memories = []
    for row in listed:
        if not isinstance(row, dict) or not isinstance(row.get("id"), str):
            raise damaged("memories.jsonl 里有一行没有 id")
        if "kind" in row or row["id"] in waiting:
            memories.append(waiting.pop(row["id"], {}) | row)
    return [*memories, *waiting.values()]
