"""Books as the `character_book` of a V2 card, with the extensions that SillyTavern reads back."""

from collections.abc import Iterable
from typing import Any

from persona.character.lore.model import Book, Entry, Position


def as_character_book(books: Iterable[Book]) -> dict[str, Any]:
    """A card holds one book, so several are joined and their entries numbered afresh."""
    books = list(books)
    entries = (entry for book in books for entry in book.entries)
    return {
        "name": "、".join(book.name.removesuffix(".json") for book in books),
        "extensions": {},
        "entries": [_entry(number, entry) for number, entry in enumerate(entries)],
    }


def _entry(number: int, entry: Entry) -> dict[str, Any]:
    return {
        "id": number,
        "keys": list(entry.keys),
        "secondary_keys": list(entry.secondary_keys),
        "comment": entry.comment,
        "content": "\n".join([*entry.decorators, entry.content]),
        "constant": entry.constant,
        "selective": entry.selective,
        "insertion_order": entry.order,
        "enabled": entry.enabled,
        "case_sensitive": entry.case_sensitive,
        "position": "before_char" if entry.position == Position.BEFORE_CHARACTER else "after_char",
        "extensions": _extensions(entry),
    }


def _extensions(entry: Entry) -> dict[str, Any]:
    only = {"names": list(entry.characters), "tags": [], "isExclude": entry.excludes_characters}
    return {
        "position": entry.position,
        "depth": entry.depth,
        "role": entry.role,
        "selectiveLogic": entry.logic,
        "probability": entry.probability,
        "useProbability": True,
        "group": ",".join(entry.groups),
        "group_override": entry.group_override,
        "group_weight": entry.group_weight,
        "use_group_scoring": entry.group_scoring,
        "scan_depth": entry.scan_depth,
        "case_sensitive": entry.case_sensitive,
        "match_whole_words": entry.whole_words,
        "exclude_recursion": entry.exclude_recursion,
        "prevent_recursion": entry.prevent_recursion,
        "delay_until_recursion": entry.recursion_level or False,
        "sticky": entry.sticky,
        "cooldown": entry.cooldown,
        "delay": entry.delay,
        "ignore_budget": entry.ignore_budget,
        "characterFilter": only if entry.characters else None,
        "triggers": list(entry.triggers),
        "match_character_description": entry.scans_description,
        "match_character_personality": entry.scans_personality,
        "match_scenario": entry.scans_scenario,
    }
