"""Other tools' prose, cut into lines that this one's files read back unchanged."""

import re
from collections.abc import Iterable, Iterator

from persona.core.text import one_line
from persona.llm.exchange import estimate_tokens

LONGEST_LINE = 400
"""It also fits one memory."""

# Whatever would open a comment, or be refused as garbled, in a character's file.
_UNWRITABLE = re.compile("<[!！](?:--|[—–])|-->|[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff\ufeff\ufffd]")
_LEADING_MARKS = re.compile(
    r"^(?:[#>]++ ?|[-*+•] |\d{1,3}[.)、] |[\[［【] ?[xX×✓√vV]? ?[\]］】] ?|[☐☑] ?)++"
)
_FENCE = re.compile(r"\s*+```++[a-z]*+\s*+")
_BREAKS = (r"[。！？；]+[”」』*]?|[.!?;][\"”*]? ", "[，、]|, ", " ")


def plain(line: str) -> str:
    line = one_line(line)
    while (cleaned := _UNWRITABLE.sub(" ", line)) != line:
        line = one_line(cleaned)
    return _LEADING_MARKS.sub("", line.replace("**", "").replace("`", "")).strip()


def lines_of(text: str) -> list[str]:
    lines = (plain(line) for line in text.splitlines() if not _FENCE.fullmatch(line))
    return [piece for line in lines if any(map(str.isalnum, line)) for piece in pieces(line)]


def pieces(line: str, longest: int = LONGEST_LINE) -> Iterator[str]:
    """Cut at the end of a sentence where there is one, else at a comma or a space."""
    start = 0
    while len(line) - start > longest:
        window = line[start : start + longest]
        ends = ([found.end() for found in re.finditer(mark, window)] for mark in _BREAKS)
        end = next((each[-1] for each in ends if each and each[-1] > longest // 4), longest)
        yield window[:end].strip()
        start += end
    if rest := line[start:].strip():
        yield rest


def within(lines: Iterable[str], tokens: int) -> tuple[list[str], list[str]]:
    """The first lines that a prompt can afford, and the rest."""
    lines = list(lines)
    for count, line in enumerate(lines):
        if (tokens := tokens - estimate_tokens(line)) < 0:
            return lines[:count], lines[count:]
    return lines, []


def packed(lines: Iterable[str]) -> list[str]:
    """Neighbouring short lines joined, so that each memory has some context."""
    groups: list[str] = []
    for line in lines:
        if groups and len(groups[-1]) + len(line) < LONGEST_LINE // 2:
            groups[-1] += f" {line}"
        else:
            groups.append(line)
    return groups


def in_quotes(text: str) -> str:
    return "「" + text.replace("「", "『").replace("」", "』") + "」"
