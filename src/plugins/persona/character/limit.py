"""Keeping a file to a size that a prompt can carry."""

from collections.abc import Mapping
from dataclasses import replace

from persona.character.outline import Item
from persona.character.report import Report
from persona.core.text import shorten


def fit(sections: Mapping[str, list[Item]], limit: int, report: Report) -> dict[str, list[Item]]:
    """Cut the longest sections first, so that a long 背景 does not cost the 性格 after it."""
    sizes = {name: sum(len(item.text) for item in items) for name, items in sections.items()}
    fitted = dict(sections)
    room = limit
    for done, name in enumerate(sorted(sizes, key=sizes.__getitem__)):
        share = min(sizes[name], room // (len(sizes) - done))
        room -= share
        if share < sizes[name]:
            fitted[name], line = _cut(sections[name], share)
            why = (
                f"内容共 {sum(sizes.values())} 字，上限是 {limit} 字，「{name}」从这一行起被截掉了"
            )
            report.add(line, "TOO_LONG", why, "删减内容，只留聊天时用得上的")
    return fitted


def _cut(items: list[Item], room: int) -> tuple[list[Item], int]:
    """The items that fit, and the line of the first that does not."""
    kept: list[Item] = []
    for item in items:
        if len(item.text) > room:
            # Half a rule can say the opposite of the whole, so only a long paragraph is split.
            if not kept or room >= 200:
                kept.append(replace(item, text=shorten(item.text, room)))
            return kept, item.line
        kept.append(item)
        room -= len(item.text)
    return kept, 0
