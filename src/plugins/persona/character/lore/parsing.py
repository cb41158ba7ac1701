"""From any of the JSON shapes of a lorebook to a `Book`."""

from collections.abc import Mapping
from typing import Any

from persona.character.lore.fields import Fields, as_number
from persona.character.lore.model import Book, Entry, Logic, Position, Role
from persona.core.errors import FileError

MAX_ENTRIES = 20_000

_ROLES = {role.name.lower(): role for role in Role}
_SIGNS_OF_AN_ENTRY = {"content", "key", "keys"}


def looks_like_book(data: object) -> bool:
    """Whether it is a lorebook by itself. A card that embeds one is not."""
    return _items(data) is not None


def parse_book(data: object, name: str) -> Book:
    """`data` is a book, or a card that embeds one."""
    items = _items(data)
    if items is None and isinstance(data, dict):
        card = data["data"] if isinstance(data.get("data"), dict) else data
        items = _items(card.get("character_book"))
    if items is None:
        raise FileError(
            f"{name} 不是世界书，里面找不到 entries 条目",
            "用 SillyTavern 或 Chub 导出的 JSON；角色卡请用 qq-persona import 导入",
        )
    if len(items) > MAX_ENTRIES:
        raise FileError(f"{name} 的条目超过了 {MAX_ENTRIES} 条的上限", "删掉用不上的条目")
    entries, problems = [], []
    is_native = isinstance(items, dict)
    for label, raw in _in_order(items):
        if not isinstance(raw, dict):
            problems.append(f"条目 {label[:24]} 不是一个对象，跳过了")
            continue
        fields = _fields(raw, is_native)
        entries.append(entry := _entry(fields, name, label, is_native))
        if fields.unreadable:
            unread = "、".join(dict.fromkeys(fields.unreadable))
            problems.append(f"「{entry.title}」的 {unread} 读不懂，用了默认值")
    if entries and not any(entry.content or entry.decorators for entry in entries):
        problems.append("没有一个条目写了 content，像是别的软件的格式；用 SillyTavern 转一下再导入")
    return Book(name, tuple(entries), tuple(problems))


def _items(data: object) -> dict[str, Any] | list[Any] | None:
    if isinstance(data, dict) and "entries" not in data:
        data = data.get("data")  # V3 wraps a book that stands alone
        if not isinstance(data, dict):
            return None
    items = data.get("entries") if isinstance(data, dict) else data or None
    if not isinstance(items, dict | list):
        return None
    signs = _SIGNS_OF_AN_ENTRY if isinstance(data, dict) else {"key", "keys"}
    members = items.values() if isinstance(items, dict) else items
    has_entry = any(isinstance(each, dict) and not signs.isdisjoint(each) for each in members)
    return items if has_entry or not items else None


def _in_order(items: dict[str, Any] | list[Any]) -> list[tuple[str, Any]]:
    if isinstance(items, list):
        return [(str(index), raw) for index, raw in enumerate(items)]
    # JavaScript walks numeric keys in ascending order, whatever the file's, and ties follow that.
    return sorted(
        items.items(), key=lambda item: (0, len(item[0]), item[0]) if item[0].isdigit() else (1,)
    )


def _fields(raw: Mapping[str, Any], is_native: bool) -> Fields:
    extensions = raw["extensions"] if isinstance(raw.get("extensions"), dict) else {}
    own = {name: value for name, value in raw.items() if name != "case_sensitive"}  # ST ignores it
    fields = Fields(extensions, own) if is_native else Fields(own, extensions)
    if as_number(fields.values.get("position")) is None and "position" in extensions:
        fields.values["position"] = extensions["position"]
        if as_number(extensions["position"]) is None:
            fields.values["position"] = raw.get("position")
    if "position" not in raw and is_native and not {"keys", "insertion_order"} & raw.keys():
        fields.values.setdefault("position", Position.BEFORE_CHARACTER)
    return fields


def _entry(fields: Fields, book: str, label: str, is_native: bool) -> Entry:
    decorators, content = _split_decorators(fields.text("content"))
    is_rolled = fields.switch("useprobability", True)
    only = fields.values.get("characterfilter")
    characters = Fields(only if isinstance(only, dict) else {})
    return Entry(
        book=book,
        uid=fields.text("uid", "id") or label,
        content=content,
        comment=fields.text("comment", "name"),
        keys=fields.words("key", "keys"),
        secondary_keys=fields.words("keysecondary", "secondarykeys"),
        decorators=decorators,
        enabled=fields.switch("enabled", True) and not fields.switch("disable"),
        constant=fields.switch("constant"),
        selective=fields.switch("selective", is_native),
        logic=_choice(fields, "selectivelogic", len(Logic)),
        order=fields.number("order", fields.number("insertionorder", 100)),
        position=_position(fields.values.get("position")),
        depth=fields.count("depth", 4),
        role=_role(fields),
        probability=fields.number("probability", 100) if is_rolled else 100,
        groups=fields.words("group"),
        group_override=fields.switch("groupoverride"),
        group_weight=max(fields.number("groupweight", 100), 0),
        group_scoring=fields.switch("usegroupscoring"),
        scan_depth=_scan_depth(fields),
        case_sensitive=fields.switch("casesensitive"),
        whole_words=fields.switch("matchwholewords", True),
        exclude_recursion=fields.switch("excluderecursion"),
        prevent_recursion=fields.switch("preventrecursion"),
        recursion_level=fields.count("delayuntilrecursion"),
        sticky=fields.count("sticky"),
        cooldown=fields.count("cooldown"),
        delay=fields.count("delay"),
        ignore_budget=fields.switch("ignorebudget"),
        characters=characters.words("names"),
        excludes_characters=characters.switch("isexclude"),
        triggers=fields.words("triggers"),
        scans_description=fields.switch("matchcharacterdescription"),
        scans_personality=fields.switch("matchcharacterpersonality"),
        scans_scenario=fields.switch("matchscenario"),
    )


def _split_decorators(content: str) -> tuple[tuple[str, ...], str]:
    if not content.startswith("@@"):
        return (), content
    lines = content.split("\n")
    count = next((n for n, line in enumerate(lines) if not line.startswith("@@")), len(lines))
    return tuple(line.strip() for line in lines[:count]), "\n".join(lines[count:])


def _position(value: object) -> int:
    if (number := as_number(value)) is not None:
        return int(number)
    return int(Position.BEFORE_CHARACTER if value == "before_char" else Position.AFTER_CHARACTER)


def _role(fields: Fields) -> int:
    named = _ROLES.get(str(fields.values.get("role")).lower())
    return _choice(fields, "role", len(Role)) if named is None else int(named)


def _choice(fields: Fields, name: str, choices: int) -> int:
    if (chosen := fields.count(name)) < choices:
        return chosen
    fields.unreadable.append(name)
    return 0


def _scan_depth(fields: Fields) -> int | None:
    depth = int(fields.number("scandepth", -1))
    return None if depth < 0 else depth
