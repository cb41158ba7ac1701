"""Lorebooks, which fire as they do in SillyTavern."""

from persona.character.lore.export import as_character_book
from persona.character.lore.json_file import MAX_BOOK_BYTES, read_json
from persona.character.lore.macros import MacroContext, expand_macros
from persona.character.lore.model import Book, Entry
from persona.character.lore.parsing import looks_like_book, parse_book

__all__ = [
    "MAX_BOOK_BYTES",
    "Book",
    "Entry",
    "MacroContext",
    "as_character_book",
    "expand_macros",
    "looks_like_book",
    "parse_book",
    "read_json",
]
