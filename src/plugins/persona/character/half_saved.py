"""Telling a save that was cut off from an edit that deleted the end of the file."""

from collections.abc import Mapping

from persona.character.outline import read_outline
from persona.character.report import Report
from persona.character.wrapping import unwrap

_ENDING = 60  # characters: enough to be sure that two versions are at the same place


def is_half_saved(text: str, last_good: str, sections: Mapping[str, str]) -> bool:
    """Whether `text` stops where nobody would, and lacks sections that used to follow.

    A person deletes whole lines and closes what they open. Only the ending is compared,
    because the save that was cut off usually carried an edit further up.
    """
    ending = text[-_ENDING:]
    start = len(text) - len(ending) if last_good.startswith(text) else last_good.find(ending)
    if start < 0:
        return False
    cut = start + len(ending)
    line_begun = text.rpartition("\n")[2].strip()
    line_lost = last_good[cut:].partition("\n")[0].strip()
    if not (line_begun and line_lost) and not unwrap(text, Report("")).ends_open:
        return False
    cut_line = last_good.count("\n", 0, cut) + 1
    return bool(_filled(last_good, sections, from_line=cut_line) - _filled(text, sections))


def _filled(text: str, sections: Mapping[str, str], from_line: int = 1) -> set[str]:
    """The names of the sections that have something in them."""
    blocks = read_outline(text, sections, Report(""))
    return {b.section or b.title for b in blocks if b.items and b.line >= from_line}
