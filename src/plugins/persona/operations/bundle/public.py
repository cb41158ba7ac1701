"""What tells of nobody. Whatever is not listed here is taken to be about people."""

import re

import sqlalchemy as sa

from persona.character.model import IDENTITY_FILES
from persona.core.memory import Kind
from persona.mind.growth.leanings import Leanings
from persona.mind.growth.ledger import Ledger
from persona.store.tables import memories, states

AVATAR = re.compile(r"avatar/?[\w-]*\.(?:png|svg)", re.ASCII)

_ROWS = {
    memories: sa.and_(
        memories.c.chat == "",
        memories.c.kind == Kind.CANON,
        memories.c.source.not_in(("chat", "sleep")),
        *(sa.func.trim(memories.c[who]) == "" for who in ("person", "name", "teller", "involves")),
    ),
    states: sa.and_(
        states.c.chat == "", states.c.person == "", states.c.name.in_((Ledger.key, Leanings.key))
    ),
}


def public_rows(table: sa.Table) -> sa.ColumnElement[bool]:
    return _ROWS.get(table, sa.false())


def is_public_file(path: str) -> bool:
    is_known = path in IDENTITY_FILES or path.startswith(("stickers/", "lore/"))
    return is_known or AVATAR.fullmatch(path) is not None
