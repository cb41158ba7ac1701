"""The characters in a home: the one in .qq-persona/ itself, and those under cast/."""

import contextlib
import os
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from persona.character.looking import is_only_looking
from persona.character.model import OPTIONS_FILE, PERSONA_FILE
from persona.character.names import called
from persona.character.options import Options, parse_options
from persona.character.persona_file import parse_persona
from persona.core.errors import FileError, PersonaError
from persona.core.files import read_text, write_text
from persona.core.home import Home

ID = re.compile(r"([A-Z]{1,24})-(\d\d)")

_DEFAULT_FILE = "default.txt"
_ROOT_ID_FILE = "character-id.txt"


@dataclass(frozen=True)
class Role:
    home: Home
    id: str
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.id}（{self.names[0]}）" if self.names else self.id


def members(home: Home) -> list[Home]:
    """The home as each character sees it. The one in .qq-persona/ itself comes first."""
    try:
        names = sorted(entry.name for entry in os.scandir(home.cast) if entry.is_dir())
    except OSError:
        names = []
    others = (home.of(name) for name in names if ID.fullmatch(name))
    return [home.of(""), *(each for each in others if home.holds(each.character))]


def roles(home: Home) -> list[Role]:
    root, *others = members(home)
    root_id = _root_id(root, [each.member for each in others])
    return [Role(each, each.member or root_id, _names(each)) for each in (root, *others)]


def find_role(home: Home, asked: str) -> Role:
    """By ID or by name. It never guesses: where several fit, the error lists them."""
    everyone, wanted = roles(home), unicodedata.normalize("NFKC", asked).strip().casefold()
    fitting = [role for role in everyone if role.id.casefold() == wanted] or [
        role
        for role in everyone
        if wanted in (role.id.casefold()[:-3], *(name.casefold() for name in role.names))
    ]
    if len(fitting) > 1:
        raise PersonaError("有不止一个角色叫这个名字", f"是哪一个：{'、'.join(map(str, fitting))}")
    if not fitting:
        raise PersonaError("没有这个角色", f"现在有 {'、'.join(map(str, everyone))}")
    return fitting[0]


def choice_file(home: Home) -> Path:
    return home.cast / _DEFAULT_FILE


def root_id_file(home: Home) -> Path:
    return home.data / _ROOT_ID_FILE


def default_member(home: Home) -> Home:
    """Who speaks where nothing else is bound."""
    with contextlib.suppress(FileError):
        chosen = (read_text(home.cast / _DEFAULT_FILE) or "").strip().upper()
        return next((each for each in members(home) if each.member == chosen), home.of(""))
    return home.of("")


def make_default(role: Role) -> None:
    write_text(role.home.cast / _DEFAULT_FILE, f"{role.id}\n")


def is_vacant(home: Home) -> bool:
    """There is no character of the operator's in .qq-persona/ itself."""
    return not os.path.lexists(home.of("").character / PERSONA_FILE)


def stem_for(name: str) -> str:
    """The letters of an ID: the name's own, or its pinyin."""
    if not name.isascii():
        from pypinyin import lazy_pinyin  # takes 50 MB, which a running bot seldom needs

        name = unicodedata.normalize("NFKD", "".join(lazy_pinyin(name)))
    return re.sub("[^A-Z]", "", name.upper())[:24] or "ROLE"


def next_id(stem: str, taken: Collection[str]) -> str:
    """The number counts up only among those with the same letters."""
    numbers = [
        int(found[2]) for each in taken if (found := ID.fullmatch(each)) and found[1] == stem
    ]
    new = f"{stem}-{max(numbers, default=0) + 1:02}"
    if not ID.fullmatch(new):
        raise PersonaError(f"{new} 不能当编号", "用 1 到 24 个大写字母，同一个名字最多 99 个")
    return new


def set_root_id(home: Home, new_id: str) -> None:
    """Under data/, because nothing but the operator writes to a character's folder."""
    write_text(home.data / _ROOT_ID_FILE, f"{new_id}\n")


def _root_id(root: Home, taken: Collection[str]) -> str:
    """Made from its name when first needed, and then kept whatever it is called."""
    with contextlib.suppress(FileError):
        for known in (_options(root).id, (read_text(root.data / _ROOT_ID_FILE) or "").strip()):
            if ID.fullmatch(known) and known not in taken:
                return known
    made = next_id(stem_for(next(iter(_names(root)), "")), taken)
    if not is_vacant(root) and not is_only_looking():
        with contextlib.suppress(FileError):
            set_root_id(root, made)
    return made


def _options(home: Home) -> Options:
    with contextlib.suppress(FileError):
        return parse_options(read_text(home.character / OPTIONS_FILE) or "")[0] or Options()
    return Options()


def _names(home: Home) -> tuple[str, ...]:
    name = None
    with contextlib.suppress(FileError):
        name = called(parse_persona(read_text(home.character / PERSONA_FILE) or "")[0].name)
    return tuple(filter(None, [name, *_options(home).aliases]))
