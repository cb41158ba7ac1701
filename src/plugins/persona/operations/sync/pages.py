"""Long-term memories as pages that people can read and edit, and that read back exactly."""

import hashlib
import json
import re
from collections.abc import Iterator
from datetime import datetime

from persona.core.files import decode
from persona.core.memory import PART_LENGTH, Kind
from persona.operations.bundle.format import compact, damaged
from persona.store.cells import Row

PAGE = re.compile(r"Memory(?:_(group|private)_([0-9]+)|_x((?:[0-9a-f]{2})+))?\.md")
WEAR = ("strength", "recalls", "recalled_at")
"""These change with every recall, and so are not on the page."""

_BETWEEN = "｜"
_OPEN, _CLOSE = " <!-- ", " -->"
_MARKUP = re.compile(r"[\\`*_\[\]<>&!|~$#]|^[-+=]")
_INVISIBLE = re.compile(rf"[^\S ]|[\x00-\x1f\x7f\ufeff\ufffd{_BETWEEN}]|^ | \Z")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])|&#([0-9]{1,5});")
_HINT = "一行一条，可以修改、删除或添加；改完运行 `qq-persona sync pull`。"


def page_name(chat: str) -> str:
    """ASCII with no hyphen, which Gitea would show as a space."""
    if re.fullmatch("(group|private):[0-9]+", chat):
        return f"Memory_{chat.replace(':', '_')}.md"
    return f"Memory_x{chat.encode().hex()}.md" if chat else "Memory.md"


def title_of(page: str) -> str:
    kind, _, number = _chat_of(page).partition(":")
    titles = {"": "设定", "group": f"群 {number} 里的记忆"}
    return escape(titles.get(kind, f"和 {number} 私聊的记忆"))


def write_page(page: str, memories: list[Row]) -> bytes:
    lines = [f"# {title_of(page)}", "", _HINT, "", *map(_line, memories), ""]
    return "\n".join(lines).encode()


def read_page(page: str, content: bytes, now: datetime) -> Iterator[Row]:
    chat, lines = _chat_of(page), _text(content, page).split("\n")
    for number, line in enumerate(lines, 1):
        if not line.startswith(("- ", "* ")) or not line[2:].strip():
            continue
        text, _, note = line[2:].rstrip().partition(_OPEN)
        if is_struck := len(text) > 4 and text.startswith("~~") and text.endswith("~~"):
            text = text[2:-2]
        gist, _, details = map(_unescape, text.strip().partition(_BETWEEN))
        try:
            known = json.loads(note.removesuffix(_CLOSE)) if note else _by_hand(chat, text, now)
            known |= {"chat": chat, "gist": gist, "details": details, "superseded": is_struck}
            is_usable = isinstance(known["id"], str) and "at" in known
        except (ValueError, TypeError, KeyError, RecursionError):
            is_usable = False
        if not is_usable:
            raise damaged(f"{page} 第 {number} 行末尾的注释被改坏了")
        if not note and max(len(gist), len(details)) > PART_LENGTH:
            raise damaged(f"{page} 第 {number} 行超过了 {PART_LENGTH} 字")
        yield known


def escape(text: str) -> str:
    """So that what somebody said is never a link, a picture or a second line."""
    return _INVISIBLE.sub(lambda found: f"&#{ord(found[0])};", _MARKUP.sub(r"\\\g<0>", text))


def _unescape(text: str) -> str:
    return _ESCAPED.sub(lambda found: found[1] or chr(int(found[2])), text)


def _line(memory: Row) -> str:
    text = escape(memory["gist"]) + (memory["details"] and _BETWEEN + escape(memory["details"]))
    elsewhere = ("chat", "gist", "details", "superseded", *WEAR)
    note = compact({name: value for name, value in memory.items() if name not in elsewhere})
    note = re.sub("[<>]|-(?=-)", lambda found: f"\\u{ord(found[0]):04x}", note)
    return f"- {f'~~{text}~~' if memory['superseded'] else text}{_OPEN}{note}{_CLOSE}"


def _text(content: bytes, page: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return decode(content, page)


def _chat_of(page: str) -> str:
    kind, number, spelt = found.groups() if (found := PAGE.fullmatch(page)) else ("", "", "")
    return f"{kind}:{number}" if kind else bytes.fromhex(spelt or "").decode(errors="replace")


def _by_hand(chat: str, text: str, now: datetime) -> Row:
    person = chat.removeprefix("private:") if chat.startswith("private:") else ""
    return {
        "id": hashlib.sha256(f"{chat} {text}".encode()).hexdigest()[:16],
        "kind": (Kind.FACT if chat else Kind.CANON).value,
        "person": person,
        "involves": f" {person} ",
        "source": "operator",
        "at": now.isoformat(),
        "salience": 40,
    } | dict.fromkeys(("name", "teller", "origin"), "")
