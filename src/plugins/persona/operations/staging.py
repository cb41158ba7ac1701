"""Adding files to a character's folder so that nobody ever sees a part of them."""

import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from persona.character.model import PERSONA_FILE
from persona.core.errors import FileError
from persona.core.files import writing_to_disk
from persona.core.home import Home


def put_in_place(home: Home, files: Mapping[str, bytes], *, as_new: bool = False) -> list[Path]:
    """A new folder arrives in one rename. In one that exists, PERSONA.md arrives last."""
    targets = {name: home.character / name for name in files}
    if not all(map(home.holds, targets.values())):
        raise FileError(".qq-persona 里有指向主目录外面的链接", "删掉这个链接再试")
    base, moved = home.of("").character, list[Path]()
    try:
        base.mkdir(exist_ok=True)
        # Not under data/, which may be another volume, and a rename cannot cross those.
        with tempfile.TemporaryDirectory(dir=base, prefix=".importing-") as temporary:
            stage = Path(temporary, "character")
            for name, content in files.items():
                _write(stage / name, content)
            if as_new:
                home.character.parent.mkdir(exist_ok=True)
                stage.rename(home.character)
                return list(targets.values())
            for name in sorted(files, key=PERSONA_FILE.__eq__):
                targets[name].parent.mkdir(parents=True, exist_ok=True)
                moved.append((stage / name).rename(targets[name]))
    except OSError as error:
        take_back(home, moved)
        cause = f"写不进 .qq-persona（{error.strerror}），什么都没有导入"
        raise FileError(cause, "检查磁盘空间和文件夹的权限") from error
    return moved


def take_back(home: Home, paths: Iterable[Path]) -> None:
    """Remove these files, and the folders that are empty without them."""
    for path in paths:
        with suppress(OSError):
            path.unlink()
            for folder in path.relative_to(home.root).parents[:-1]:
                (home.root / folder).rmdir()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing_to_disk(path) as file:
        file.write(content)
