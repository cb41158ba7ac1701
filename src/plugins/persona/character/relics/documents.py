"""A relic's Markdown and JSON, which follow no fixed schema."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from persona.character.converting.prose import pieces, plain
from persona.core.errors import FileError

_MAX_LINES = 10_000
_FRONT_MATTER = re.compile(r"\s*+---[ \t]*+\n(.*?)\n---[ \t]*+(?:\n|$)", re.S)
_SCALAR = re.compile(r"^([\w-]{1,40}):(.*+(?:\n[ \t].*+)*+)", re.M)
_HEADING = re.compile(r"(#{1,6})(?!#)(.*)")
_NUMBERING = re.compile(r"^(?:场景 ?)?(?:\d{1,3}|[一二三四五六七八九十]{1,3}) ?[.、：:] ?")
_TABLE_RULE = re.compile(r"\s*+\|[-:| ]++$")
_COMMENT = re.compile(r"<!--(?:(?!-->).)*+(?:-->)?", re.S)


@dataclass
class Section:
    level: int
    title: str
    parent: str = ""
    """The title of the `##` that it stands under."""
    lines: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    front_matter: dict[str, str]
    title: str
    sections: list[Section]
    """Only those with text. What stands under the file's title has level 1 and no title."""


def read_document(text: str, name: str) -> Document:
    if text.count("\n") > _MAX_LINES:
        raise FileError(f"{name} 超过了 {_MAX_LINES} 行的上限", "删减内容，或确认没有放错文件")
    front, title, parent = {}, "", ""
    if found := _FRONT_MATTER.match(text):
        # Not a YAML parser: an unquoted colon in a description must not cost the import.
        front = {key: plain(value).strip("\"'|- ") for key, value in _SCALAR.findall(found[1])}
        text = text[found.end() :]
    sections = [Section(1, "")]
    for line, following in pairwise([*_COMMENT.sub("", text).split("\n"), ""]):
        if heading := _HEADING.match(line.strip()):
            level, words = len(heading[1]), _NUMBERING.sub("", plain(heading[2]))[:80]
            if level == 1 and not title:
                title = words
                continue
            parent = words if level <= 2 else parent
            sections.append(Section(max(level, 2), words, parent))
        elif not _TABLE_RULE.match(following):  # a table's header says nothing by itself
            _add(sections[-1].lines, line)
    return Document(front, title, [section for section in sections if section.lines])


def _add(lines: list[str], line: str) -> None:
    if line.lstrip().startswith("|"):
        first, *rest = line.strip(" \t|").split("|")
        line = f"{first.strip()}：{'；'.join(cell.strip() for cell in rest)}"
    if not any(map(str.isalnum, text := plain(line))):
        return
    if line[0].isspace() and lines and len(lines[-1]) + len(text) < 200:
        lines[-1] += ("" if lines[-1].endswith(("：", "。", "”")) else "；") + text
    else:
        lines += pieces(text)


def dig(data: object, *paths: str) -> object:
    """The first of these dotted paths that has a value."""
    for path in paths:
        value = data
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value not in (None, "", [], {}):
            return value
    return None


def words_at(data: object, *paths: str) -> list[str]:
    value = dig(data, *paths)
    values = value if isinstance(value, list) else [value]
    return [text for each in values[:40] if isinstance(each, str) and (text := plain(each)[:200])]


def word_at(data: object, *paths: str) -> str:
    return next(iter(words_at(data, *paths)), "")
