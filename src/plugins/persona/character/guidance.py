"""The 模式 section of either file: the character's own line for a mode such as 深夜."""

from dataclasses import replace

from persona.character.limit import fit
from persona.character.outline import Block, Item, flatten, split_label
from persona.character.report import Report, quoted
from persona.character.words import section_named, spellings
from persona.core.modes import Mode

MAX_GUIDANCE_CHARS = 60

_TITLES = spellings({"模式": "对话模式 聊天模式"})
_OTHER_NAMES = {Mode.RECALL: "回憶", Mode.FESTIVAL: "節日", Mode.CONFLICT: "衝突"}
_MODES = {
    name + suffix: mode.value
    for mode in Mode
    for name in (mode.value, _OTHER_NAMES.get(mode, mode.value))
    for suffix in ("", "模式")
}


def take_guidance(
    blocks: list[Block], report: Report
) -> tuple[list[Block], dict[str, tuple[str, ...]]]:
    """The other blocks, and each mode's lines. A 模式 that names no mode is left as it is."""
    rest: list[Block] = []
    lines: dict[str, list[Item]] = {}
    for group in _grouped(blocks):
        if not _is_heading(group[0]) or not any(map(_names_a_mode, group)):
            rest += group
            continue
        for block in group:
            _gather(block, lines, report)
    fitted = (fit({mode: items}, MAX_GUIDANCE_CHARS, report) for mode, items in lines.items())
    return rest, {
        mode: tuple(item.text for item in items)
        for each in fitted
        for mode, items in each.items()
        if items
    }


def _grouped(blocks: list[Block]) -> list[list[Block]]:
    """A 模式 heading with the blocks under it, and every other block by itself."""
    groups: list[list[Block]] = []
    for block in blocks:
        head = groups[-1][0] if groups else None
        is_open = head and _is_heading(head) and not block.section
        if head and is_open and (block.level > max(head.level, 2) or _mode(block.title)):
            groups[-1].append(block)
        else:
            groups.append([block])
    return groups


def _gather(block: Block, lines: dict[str, list[Item]], report: Report) -> None:
    fix = f"模式只有{'、'.join(Mode)}这六个，写成「### 深夜」这样的小节"
    if mode := _mode(block.title):
        lines.setdefault(mode, []).extend(flatten(block.items))
    elif not _is_heading(block):
        why = f"不认识{quoted(block.title)}这个模式，整节都没有用上"
        report.add(block.line, "UNKNOWN_MODE", why, fix)
    else:
        for item in flatten(block.items):
            label, value = split_label(item.text)
            if not (mode := _mode(label)):
                report.add(item.line, "UNKNOWN_MODE", "这一行没说是哪个模式的，没有用上", fix)
            elif value:
                lines.setdefault(mode, []).append(replace(item, text=value))


def _is_heading(block: Block) -> bool:
    return section_named(block.title, _TITLES) is not None


def _names_a_mode(block: Block) -> bool:
    return any(map(_mode, [block.title, *(split_label(item.text)[0] for item in block.items)]))


def _mode(title: str) -> str | None:
    return section_named(title, _MODES)
