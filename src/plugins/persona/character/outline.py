"""Loose Markdown, read as headings and the items under them.

These files are typed in Notepad and on phones, so this accepts much that CommonMark does not:
no space after a mark, full-width marks, a section's bare name as its heading.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

from persona.character.report import Report
from persona.character.words import section_named
from persona.character.wrapping import Line, unwrap
from persona.core.lazy import lazy_pattern
from persona.core.text import HAN, one_line

LONGEST_LABEL = 16
_SHORTEST_WRAPPED_LINE = 20

_HEADING = lazy_pattern(r"([#＃]++)\s*+(.*)")
_UNDERLINE = lazy_pattern(r"={3,}+|-{3,}+")
_RULE = lazy_pattern(r"[-*_=—|:＊－\s]++")
_QUOTE_MARKS = lazy_pattern(r"^(?:>(?: |$))++")
_BULLET = lazy_pattern(
    r"""(?: [-*+–—－＊＋](?:\s|$)
          | [-+–－＋](?![-_\d.])            # not -5 or -_-
          | [*＊](?![^*＊]*+[*＊])           # not *emphasis*
          | [•·・●○◦▪■◆‣①-⑳]
          | \d{1,3}[.．、)）](?!\d)
          | [(（]\d{1,3}[)）]
        )\s*+""",
    re.VERBOSE,
)
_CHECKBOX = lazy_pattern(
    r"(?:[\[［【]\s*+(?P<tick>[xXｘＸ×✓✔√vV]\ufe0f?)?\s*+[\]］】]|☐|(?P<box>☑))\s*+"
)
_LABEL = lazy_pattern(rf"([^：，。；！？｜|「“]{{1,{LONGEST_LABEL}}})：(.*)")
_SENTENCE_MARK = lazy_pattern("[，。；！？,]")
_FIELDS = lazy_pattern("[|｜].*[|｜]")

_ESCAPE = lazy_pattern(r"\\([-#*+.|\[\]])")
_SPACE_ENTITY = lazy_pattern("&nbsp;|&#x20;")
_BOLD = lazy_pattern(r"(\*\*|__)(?=[\w「“])([^*_]{1,200}+)\1")
_EMPHASISED_KEY = lazy_pattern(r"^([*_`])(\w{1,16}?)\1(?= ?[:：|｜])")
_LOOSE_ACCENT = lazy_pattern(r"\w[\u0300-\u036f\u3099\u309a]{1,3}")
_COLON = lazy_pattern(
    rf" ?： ?|(?<=[{HAN}）」”]) ?:(?![-()/]|[DP3](?!\w)) ?|(?<=[A-Za-z]):(?: ?(?=[{HAN}「]))"
)
_LATIN_KEY = lazy_pattern(r"^([A-Za-z]{1,16}) ?: ")
_CLOCK_COLON = lazy_pattern(r"(?<=\d)：(?=\d\d)")


@dataclass(frozen=True)
class Item:
    """A bullet or a line of prose, without its marks."""

    line: int
    text: str
    enabled: bool = True
    has_checkbox: bool = False
    parent: int | None = None
    """The line of the item that it is nested under."""


@dataclass
class Block:
    """A heading and the items under it. Text before the first heading has line 0."""

    line: int = 0
    level: int = 0
    title: str = ""
    section: str | None = None
    """The known section that the title names."""
    items: list[Item] = field(default_factory=list)


@dataclass
class _Entry:
    """An item whose wrapped lines are still being gathered."""

    item: Item
    indent: int
    is_bullet: bool
    last_line: int
    parts: list[str]


def read_outline(text: str, sections: Mapping[str, str], report: Report) -> list[Block]:
    """The file's blocks. The first holds what comes before any heading but the file's title."""
    lines = unwrap(text, report).lines
    blocks = [Block()]
    bodies: list[list[Line]] = [[]]
    for line, following in pairwise([*lines, Line(0, "")]):
        content = _tidy(line.text)
        if heading := _heading(Line(line.number, content), following, sections):
            blocks.append(heading)
            bodies.append([])
        elif content and not _RULE.fullmatch(content):
            spaced = line.text.replace("\u3000", "  ").expandtabs(4)
            indent = spaced[: len(spaced) - len(spaced.lstrip())]
            bodies[-1].append(Line(line.number, indent + content))
    for block, body in zip(blocks, bodies, strict=True):
        block.items += _items(body)
    if _opens_with_title(blocks):
        blocks[0].items += blocks.pop(1).items
    return blocks


def split_label(text: str) -> tuple[str, str]:
    """`名字：小满` as its label and its value. A line without a label has an empty one."""
    match = _LABEL.fullmatch(text)
    return (match[1], match[2]) if match else ("", text)


def flatten(items: Iterable[Item]) -> list[Item]:
    """The enabled items in one list. A lead-in such as `不要：` opens each item under it."""
    flat: dict[int, Item] = {}
    lead_ins: dict[int | None, str] = {}
    for item in items:
        if not item.enabled:
            continue
        label, value = split_label(item.text)
        if item.parent in lead_ins and not (label and value):
            flat.pop(item.parent or 0, None)
            item = replace(item, text=lead_ins[item.parent] + item.text)
        if label and not value and len(item.text) <= 2 * LONGEST_LABEL:
            lead_ins[item.line] = item.text
        flat[item.line] = item
    return list(flat.values())


def _tidy(text: str) -> str:
    """One spelling for what editors and keyboards write in several."""
    text = one_line(_SPACE_ENTITY.sub(" ", _ESCAPE.sub(r"\1", text)))
    text = _LOOSE_ACCENT.sub(lambda letter: unicodedata.normalize("NFC", letter[0]), text)
    text = _BOLD.sub(r"\2", _QUOTE_MARKS.sub("", text)).removesuffix("-->").strip()
    return _CLOCK_COLON.sub(":", _COLON.sub("：", text))


def _heading(line: Line, following: Line, sections: Mapping[str, str]) -> Block | None:
    if marked := _HEADING.fullmatch(line.text):
        title = marked[2].rstrip("#＃ ")
        label, value = split_label(title)
        section = section_named(label or title, sections)
        items = [Item(line.number, value)] if section and label and value else []
        return Block(line.number, len(marked[1]), title, section, items)
    if len(line.text) > LONGEST_LABEL or _SENTENCE_MARK.search(line.text):
        return None
    is_numbered = line.text[:1].isdigit()
    if _CHECKBOX.match(line.text) or (_BULLET.match(line.text) and not is_numbered):
        return None
    if section := section_named(line.text, sections):
        return Block(line.number, 2, line.text, section)
    underline = following.number == line.number + 1 and _UNDERLINE.fullmatch(following.text.strip())
    if underline and line.text.replace(" ", "").isalpha():
        return Block(line.number, 1 if "=" in underline[0] else 2, line.text)
    return None


def _opens_with_title(blocks: list[Block]) -> bool:
    """Whether the first heading names the file: it is a `#`, or it stands above all the others."""
    if len(blocks) < 2 or blocks[1].section or blocks[1].title == "模式":
        return False
    first, others = blocks[1], blocks[2:]
    stands_above = bool(others) and all(block.level > first.level for block in others)
    return first.level == 1 or (stands_above and not first.items)


def _items(lines: list[Line]) -> list[Item]:
    entries: list[_Entry] = []
    ancestors: list[_Entry] = []
    for line in lines:
        entry = _entry(line)
        if not entry.item.text:
            continue
        if entries and _continues(entries[-1], entry):
            entries[-1].parts.append(entry.item.text)
            entries[-1].last_line = line.number
            continue
        while ancestors and not _nests_under(ancestors[-1], entry):
            ancestors.pop()
        if ancestors:
            parent = ancestors[-1].item
            enabled = entry.item.enabled and (parent.enabled or entry.item.has_checkbox)
            entry.item = replace(entry.item, parent=parent.line, enabled=enabled)
        ancestors.append(entry)
        entries.append(entry)
    return [replace(entry.item, text=_join(entry.parts)) for entry in entries]


def _entry(line: Line) -> _Entry:
    text = line.text.lstrip()
    indent = len(line.text) - len(text)
    if bullet := _BULLET.match(text):
        text = text[bullet.end() :]
    if box := _CHECKBOX.match(text):
        text = text[box.end() :]
    text = _COLON.sub("：", _LATIN_KEY.sub(r"\1：", _EMPHASISED_KEY.sub(r"\2", text)))
    enabled = box is None or bool(box["tick"] or box["box"])
    item = Item(line.number, text, enabled, has_checkbox=box is not None)
    return _Entry(item, indent, bool(bullet or box), line.number, [text])


def _continues(earlier: _Entry, later: _Entry) -> bool:
    """Whether `later` is the rest of a wrapped line, and not a line that lacks its bullet."""
    if later.is_bullet or later.item.line != earlier.last_line + 1:
        return False
    before, text = earlier.parts[-1], later.item.text
    if before.endswith(("，", "、", ",", "→")):
        return True
    if not earlier.is_bullet:
        return False
    if before.endswith(("：", "｜")) or text.startswith(("｜", "→")):
        return True
    if split_label(text)[0]:
        return False
    if later.indent > earlier.indent:
        return True
    is_whole = before.endswith(("。", "！", "？")) or len(before) < _SHORTEST_WRAPPED_LINE
    return not is_whole and not _FIELDS.search(text)


def _nests_under(earlier: _Entry, later: _Entry) -> bool:
    if earlier.is_bullet:
        return later.indent >= earlier.indent + 2
    return later.is_bullet and earlier.parts[-1].endswith("：")


def _join(parts: list[str]) -> str:
    """Wrapped Chinese joins up with nothing between; Latin words get their space back."""
    joined = [parts[0]]
    for before, after in pairwise(parts):
        edge = before[-1] + after[0]
        is_spaced = edge.isascii() or (edge.isalnum() and any(map(str.isascii, edge)))
        joined.append(" " + after if is_spaced else after)
    return "".join(joined)
