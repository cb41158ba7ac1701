"""Where the entries that fired go in the prompt."""

from collections.abc import Sequence
from typing import Literal

from persona.character.lore.model import Entry, Position
from persona.character.lore.verdicts import Fired
from persona.core.turn import Passage

NOTE_DEPTH = 4

_ROLES: tuple[Literal["system", "user", "assistant"], ...] = ("system", "user", "assistant")
_AT_THE_NOTE = Passage("", "depth", NOTE_DEPTH)
_SLOTS: dict[int, Passage] = {
    Position.BEFORE_CHARACTER: Passage("", "before_character"),
    Position.AFTER_CHARACTER: Passage("", "after_character"),
    Position.BEFORE_NOTE: _AT_THE_NOTE,
    Position.AFTER_NOTE: _AT_THE_NOTE,
    Position.BEFORE_EXAMPLES: Passage("", "before_style"),
    Position.AFTER_EXAMPLES: Passage("", "after_style"),
}
_AROUND_THE_NOTE: dict[int, int] = {Position.BEFORE_NOTE: -3, Position.AFTER_NOTE: -1}
_THE_NOTE = -2


def slot_of(entry: Entry, *, behind_history: bool) -> Passage:
    """A passage with no text yet."""
    slot = _SLOTS.get(entry.position) or Passage("", "depth", entry.depth, _ROLES[entry.role])
    is_moved = behind_history and not entry.needs_no_key
    return Passage("", "depth", 0, slot.role) if is_moved else slot


def passages(fired: Sequence[Fired], note: str, *, behind_history: bool) -> tuple[Passage, ...]:
    slots: dict[Passage, list[tuple[int, float, str]]] = {}
    if note:
        slots[_AT_THE_NOTE] = [(_THE_NOTE, 0, note)]
    for each in reversed(fired):  # entries of equal order come out in reverse
        if each.is_placed:
            entry = each.ranked.entry
            slot = slot_of(entry, behind_history=behind_history)
            layer = _AROUND_THE_NOTE.get(entry.position, 0) if slot == _AT_THE_NOTE else 0
            slots.setdefault(slot, []).append((layer, entry.order, each.text))
    deepest_first = sorted(slots, key=lambda slot: (-slot.depth, -_ROLES.index(slot.role)))
    return tuple(slot._replace(text=_joined(slots[slot])) for slot in deepest_first)


def _joined(texts: list[tuple[int, float, str]]) -> str:
    return "\n".join(text for *_, text in sorted(texts, key=lambda each: each[:2]))
