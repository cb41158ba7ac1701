"""What surrounds a file's own text: comments, front matter and code fences.

Each is blanked and not cut out, so that the lines keep their numbers.
"""

import re
from typing import NamedTuple

from persona.character.report import Report

MAX_LINES = 5000

_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060\u00ad]")
# Word processors turn the two hyphens into a dash.
_COMMENT_START = re.compile("<[!！](?:--|[—–])")
_COMMENT_END = re.compile("(?:--|[—–])>")
_HEADING_AHEAD = re.compile(r"\n[ \t\u3000]*+[#＃]")
_HEADING = re.compile(r"\s*+([#＃]+)")
_FENCE = re.compile(r"\s*+(?:`{3,}+|~{3,}+)\s*+[A-Za-z0-9_.-]*+\s*+$")
_FRONT_MATTER_KEY = re.compile(r"[\w-]++\s*+[:=]")


class Line(NamedTuple):
    number: int
    text: str


class Unwrapped(NamedTuple):
    lines: list[Line]
    """Those that are not blank."""
    ends_open: bool
    """The text stops inside a comment or a fence."""


def unwrap(text: str, report: Report) -> Unwrapped:
    text = _INVISIBLE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    text, in_comment = _blank_comments(text, report)
    lines = [Line(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) > MAX_LINES:
        why = f"内容超过了 {MAX_LINES} 行，从这里往后没有读"
        report.add(lines[MAX_LINES].number, "TOO_LONG", why, "删减内容，或确认没有放错文件")
        del lines[MAX_LINES:]
    lines, in_fence = _drop_fences(lines, report)
    return Unwrapped(_drop_front_matter(lines, report), in_comment or in_fence)


def _blank_comments(text: str, report: Report) -> tuple[str, bool]:
    """The text without comments, and whether it ends inside one."""
    kept: list[str] = []
    position, line = 0, 1
    can_close, ends_open = True, False
    while start := _COMMENT_START.search(text, position):
        line += text.count("\n", position, start.start())
        close = _COMMENT_END.search(text, start.end()) if can_close else None
        if close:
            end = close.end()
        else:
            # Markdown would hide the whole rest of the file. One section is loss enough.
            heading = _HEADING_AHEAD.search(text, start.end())
            end = heading.start() if heading else len(text)
            can_close, ends_open = False, heading is None
        breaks = text.count("\n", start.start(), end)
        if not close or _COMMENT_START.search(text, start.end(), end):
            why = f"这段注释没有自己的结尾，到第 {line + breaks} 行为止都被当成了注释"
            report.add(line, "UNCLOSED_COMMENT", why, "在注释结束的地方补上 -->")
        kept += (text[position : start.start()], "\n" * breaks)
        position, line = end, line + breaks
    return "".join(kept) + text[position:], ends_open


def _drop_fences(lines: list[Line], report: Report) -> tuple[list[Line], bool]:
    """The lines without fence marks, and whether the last fence is left open."""
    fences = [index for index, line in enumerate(lines) if _FENCE.match(line.text)]
    if not fences:
        return lines, False
    is_open = len(fences) % 2 == 1
    first, last = fences[0], len(lines) if is_open else fences[-1]
    inside, outside = lines[first:last], lines[:first] + lines[last + 1 :]
    if any(map(_heading_level, inside)) and all(_heading_level(line) < 2 for line in outside):
        # The file was pasted from a chatbot, perhaps with its words before and after.
        if chatter := [line for line in outside if not _heading_level(line)]:
            why = "正文在代码块里，代码块外面的文字没有用上"
            report.add(chatter[0].number, "OUTSIDE_FENCE", why, "删掉这些文字，或者挪进代码块")
        lines = inside
    return [line for line in lines if not _FENCE.match(line.text)], is_open


def _heading_level(line: Line) -> int:
    marks = _HEADING.match(line.text)
    return len(marks[1]) if marks else 0


def _drop_front_matter(lines: list[Line], report: Report) -> list[Line]:
    texts = [line.text.strip() for line in lines]
    if not texts or texts[0] not in ("---", "+++") or texts[0] not in texts[1:]:
        return lines
    end = texts.index(texts[0], 1)
    if not _FRONT_MATTER_KEY.match(texts[1]) or any(map(_heading_level, lines[:end])):
        return lines
    why = f"开头两条 {texts[0]} 之间的内容（front matter）不会发给模型"
    report.add(lines[0].number, "FRONT_MATTER", why, "要让模型看到，就把它写到下面的小节里")
    return lines[end + 1 :]
