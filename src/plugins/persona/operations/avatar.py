"""Making a character's avatar, and keeping it in the character's folder."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from persona.character import Character
from persona.character.converting.result import PICTURE_FILE
from persona.core.errors import FileError
from persona.core.home import Home

if TYPE_CHECKING:
    from persona.character.avatar.rating import Rated


@dataclass(frozen=True)
class Made:
    files: Sequence[Path]
    rated: Sequence["Rated"]
    """Best first, which is the one used. Empty if the avatar was drawn."""
    described: Sequence[str]
    """The words of the persona that a drawing follows."""
    caveats: Sequence[str]


def avatar_file(home: Home) -> Path:
    return home.character / "avatar" / "avatar-1024.png"


def make_avatar(
    home: Home, character: Character, pictures: Sequence[Path] = (), *, draw: bool = False
) -> Made:
    """From the best of `pictures`, else from the imported card's, else drawn. Blocks."""
    from persona.character.avatar.looks import read_looks
    from persona.character.avatar.making import drawn, from_picture

    card = home.character / PICTURE_FILE
    offered = pictures or ([card] if card.is_file() and home.holds(card) else [])
    rated, faults = _rate_all(() if draw else offered)
    if pictures and faults and not rated:
        raise faults[0]
    persona = character.persona
    looks = read_looks(persona.name, [*persona.identity, *persona.background])
    avatar = from_picture(rated[0]) if rated else drawn(looks)
    caveats = [*map(str, faults), *avatar.caveats]
    return Made(_save(home, avatar.files()), rated, () if rated else looks.described, caveats)


def picture_for_qq(home: Home) -> bytes:
    """Blocks."""
    from persona.character.avatar.making import on_white
    from persona.character.avatar.rating import open_picture

    path = avatar_file(home)
    if not (path.is_file() and home.holds(path)):
        raise FileError("这个角色还没有头像", "先运行 qq-persona avatar")
    return on_white(open_picture(path)[0])


def _rate_all(pictures: Sequence[Path]) -> tuple[list["Rated"], list[FileError]]:
    from persona.character.avatar.rating import rate

    rated, faults = [], []
    for path in pictures:
        try:
            rated.append(rate(path))
        except FileError as fault:
            faults.append(fault)
    return sorted(rated, key=lambda each: -each.score), faults


def _save(home: Home, files: dict[str, bytes]) -> list[Path]:
    """None replaces an old one until all are written."""
    folder = avatar_file(home).parent
    if not home.holds(folder):
        raise FileError("avatar 文件夹链接到了家目录外面", "把它换成普通文件夹")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as drafts:
            for name, content in files.items():
                Path(drafts, name).write_bytes(content)
            return [Path(drafts, name).replace(folder / name) for name in files]
    except OSError as error:
        raise FileError(f"写不了头像（{error.strerror}）", "检查磁盘空间和文件夹的权限") from error
