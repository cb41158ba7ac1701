"""What a model says of a piece of a chapter, held against the piece before anything is kept."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from persona.core.knowing import Knowing
from persona.core.text import has_han, one_line, shorten

MOST_EVENTS, MOST_LINES = 6, 2
LONGEST_LINE = 40

_LONGEST_SUMMARY, _LONGEST_TRAIT = 120, 60
_COPIED_RUN, _STITCH, _MOST_STITCHED = 16, 8, 0.7
_SHORTEST_LINE, _EVIDENCE_RUN = 3, 6
_SPEECH = re.compile(r'“[^“”]{1,2000}”|「[^「」]{1,2000}」|『[^『』]{1,2000}』|"[^"]{1,2000}"')


class Role(NamedTuple):
    """Whose memories these become."""

    names: tuple[str, ...]
    narrates: bool = False
    """The book's 我."""

    def is_in(self, text: str) -> bool:
        return self.narrates or any(name in text for name in self.names)


class Note(NamedTuple):
    text: str
    knowing: Knowing


@dataclass
class Notes:
    kept: list[Note] = field(default_factory=list)
    trait: str = ""
    """A line that PERSONA.md might gain."""
    copied: int = 0
    """Summaries that were dropped for being the book's own words."""


def sift(answer: Mapping[str, Any], piece: str, role: Role, *, is_present: bool) -> Notes:
    """`is_present` says whether the chapter names the character at all."""
    source, notes = _letters(piece), Notes()
    for event in _items(answer.get("events"))[:MOST_EVENTS]:
        fields = event if isinstance(event, dict) else {"summary": event}
        if not (summary := _words(fields.get("summary"))):
            continue
        if _is_copied(summary, source):
            notes.copied += 1
            continue
        knowing = _knowing(fields, source) if is_present else Knowing.NONE
        notes.kept.append(Note(shorten(summary, _LONGEST_SUMMARY), knowing))
    if is_present:
        lines = dict.fromkeys(_words(each).strip('“”「」"') for each in _items(answer.get("lines")))
        own = [line for line in list(lines)[:10] if _is_own_line(line, piece, role)]
        notes.kept += [Note(line, Knowing.SAID) for line in own[:MOST_LINES]]
        trait = _words(answer.get("trait"))
        is_known = any(note.knowing is not Knowing.NONE for note in notes.kept)
        if is_known and len(trait) <= _LONGEST_TRAIT and not _is_copied(trait, source):
            notes.trait = trait
    return notes


def _knowing(event: Mapping[str, Any], source: str) -> Knowing:
    """A level counts only with words from the piece that bear it out."""
    knowing, evidence = Knowing.read(event.get("know")), _letters(_words(event.get("evidence")))
    size = min(len(evidence), _EVIDENCE_RUN)
    is_shown = size >= _SHORTEST_LINE and any(_shared(evidence[:100], source, size))
    return knowing if is_shown and knowing is not Knowing.SAID else Knowing.NONE


def _is_copied(text: str, source: str) -> bool:
    """One long run, or many short ones stitched together. Punctuation disguises neither."""
    letters, scale = _letters(text[: 4 * _LONGEST_SUMMARY]), 1 if has_han(text) else 3
    if any(_shared(letters, source, _COPIED_RUN * scale)):
        return True
    size = _STITCH * scale
    starts = (at for at, is_shared in enumerate(_shared(letters, source, size)) if is_shared)
    covered = {at + offset for at in starts for offset in range(size)}
    return len(covered) > max(_MOST_STITCHED * len(letters), _COPIED_RUN * scale)


def _is_own_line(line: str, piece: str, role: Role) -> bool:
    """It must be in the piece as speech, with the character named in the narration around it."""
    wanted = _letters(line)
    if len(wanted) < _SHORTEST_LINE or len(line) > LONGEST_LINE:
        return False
    paragraphs, has_quotes = piece.split("\n"), _SPEECH.search(piece)
    for index, paragraph in enumerate(paragraphs):
        spoken = _SPEECH.findall(paragraph) if has_quotes else [paragraph]
        if any(wanted in _letters(each) for each in spoken):
            narration = _SPEECH.sub("", paragraph)
            if len(narration) < 2 or re.search("[他她]", narration):  # the name came earlier
                narration = _SPEECH.sub("", "\n".join(paragraphs[max(index - 3, 0) : index + 1]))
            if role.is_in(narration):
                return True
    return False


def _shared(letters: str, source: str, size: int) -> list[bool]:
    return [letters[at : at + size] in source for at in range(len(letters) - size + 1)]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text)).casefold()


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _words(value: object) -> str:
    return one_line(value).encode(errors="ignore").decode() if isinstance(value, str) else ""
