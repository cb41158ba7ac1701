"""What is in a character's folder right now. This runs for every turn, so it parses nothing."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from persona.character.model import IDENTITY_FILES, PERSONA_FILE, Finding
from persona.core.errors import FileError
from persona.core.files import read_bytes
from persona.core.home import Home

# Windows hides extensions, so Notepad and Explorer leave a second one, or the wrong one.
_MISSPELLINGS = {
    (stem + ending).lower(): name
    for name in IDENTITY_FILES
    for stem in (name, name.partition(".")[0])
    for ending in ("", ".txt", ".md", ".toml", ".markdown")
} | {"character.md": PERSONA_FILE}


class Sight(NamedTuple):
    """One look at one file. Two looks are equal unless something has changed."""

    content: bytes | None = None
    failure: tuple[str, str] | None = None
    """The cause and the fix, if the file is there and cannot be read."""
    findings: tuple[Finding, ...] = ()


class Folder:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = home.character
        self._paths = {name: self._path / name for name in IDENTITY_FILES}

    def look(self) -> dict[str, Sight]:
        is_linked = _is_link(self._path)
        try:
            listing = sorted(entry.name for entry in os.scandir(self._path))
        except OSError:
            listing = []
        return {name: self._look_at(name, listing, is_linked) for name in IDENTITY_FILES}

    def _look_at(self, name: str, listing: list[str], in_linked_folder: bool) -> Sight:
        path = self._paths[name]
        # Resolving a path costs more than reading the file, and only a link can lead outside.
        if (in_linked_folder or _is_link(path)) and not self._home.holds(path):
            if not os.path.lexists(path):
                return Sight()
            why, fix = (
                "它是个链接，没有指向主目录里面，所以没有读",
                "把文件本身复制到 .qq-persona 里",
            )
            return Sight(findings=(Finding(name, 0, "OUTSIDE_HOME", why, fix),))
        try:
            content = read_bytes(path)
        except FileError as error:
            return Sight(failure=(error.cause, error.fix))
        return Sight(content, findings=_misnamed(name, listing, exists=content is not None))


def _is_link(path: Path) -> bool:
    try:
        status = path.lstat()
    except OSError:
        return False
    is_windows_junction = bool(getattr(status, "st_reparse_tag", 0))
    return stat.S_ISLNK(status.st_mode) or is_windows_junction


def _misnamed(name: str, listing: list[str], *, exists: bool) -> tuple[Finding, ...]:
    others = [other for other in listing if _MISSPELLINGS.get(other.lower()) == name != other]
    if exists and name not in listing:
        # This file system ignores case, so `persona.md` is the very file that was read.
        others = [other for other in others if other.lower() != name.lower()]
    fix = f"要用它，就改名为 {name}（注意大小写；Windows 上先打开「显示文件扩展名」）"
    return tuple(
        Finding(name, 0, "MISNAMED", f"{other} 的文件名不对，没有读它", fix) for other in others
    )
