"""A character as a V2 PNG card. Nothing that was learnt in a chat goes into it."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any

from persona.character import cards
from persona.character.converting.result import PICTURE_FILE
from persona.character.lore import read_json
from persona.conversation.parts import Parts
from persona.core.errors import FileError
from persona.core.home import Home
from persona.operations.importing import MAX_CANON
from persona.store.memories import CANON, Selection

_PICTURES = ("avatar/avatar-512.png", PICTURE_FILE)


async def export_card(parts: Parts, path: Path) -> None:
    character, library = parts.files.read(), await parts.lore.shelf.library()
    canon = await parts.memories.rows.select(Selection(CANON), 10 * MAX_CANON)
    # Only what did not fit PERSONA.md when its card was imported: the card's own text.
    more = [each.text for each in reversed(canon) if each.origin == cards.CANON_ORIGIN]
    card = cards.as_card(character, library.books, more, _original(parts.home))
    await asyncio.to_thread(_write, parts.home, card, path)


def _original(home: Home) -> dict[str, Any]:
    with suppress(FileError):  # usually there is none
        card = cards.parse_card(read_json(_own_file(home, cards.ORIGINAL), "card.json"), "")
        return card.fields if card else {}
    return {}


def _own_file(home: Home, name: str) -> bytes:
    with suppress(OSError):
        if home.holds(path := home.character / name):
            return path.read_bytes()
    return b""


def _write(home: Home, card: object, path: Path) -> None:
    picture = next(filter(None, (_own_file(home, name) for name in _PICTURES)), None)
    draft = path.parent / f".{path.name}.part"
    try:
        draft.write_bytes(cards.with_card(picture, card))
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise FileError(f"写不了 {path.name}（{error.strerror}）", "检查路径和权限") from error
