"""Adding, renaming and removing stickers. A name is only ever a name, never a path."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from persona.core.errors import FileError, PersonaError
from persona.core.home import Home
from persona.core.text import one_line, storable
from persona.speech.sticker_files import MAX_BYTES, StickerFiles, picture_format, readable

_LONGEST_NAME = 40
_FORBIDDEN = re.compile(r'[\\/:*?"<>|]|^\.|^@eaDir|^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)', re.I)


class StickerAlbum:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.character / "stickers"

    def paths(self) -> dict[str, Path]:
        """By the name that people read, in order."""
        names = StickerFiles(self._home, self._folder).names()
        return dict(sorted((readable(name), self._folder / name) for name in names))

    def path(self, name: str) -> Path:
        if not (path := self.paths().get(name)):
            raise PersonaError("没有这个表情包", "刷新一下页面")
        return path

    def picture(self, name: str) -> bytes:
        """A page asks for many, so the folder is searched only for a name in another encoding."""
        is_plain = not any(_FORBIDDEN.search(part) or not part for part in name.split("/"))
        if not (is_plain and os.path.lexists(self._folder / name)):
            name = self.path(name).relative_to(self._folder).as_posix()
        if not (content := StickerFiles(self._home, self._folder).read(name)):
            raise PersonaError("这个表情包打不开", "删掉它，换一张")
        return content

    def add(self, meaning: str, content: bytes) -> Path:
        stem = _stem(meaning)
        if len(content) > MAX_BYTES or not (kind := picture_format(content)):
            cause = f"「{stem}」不是 {MAX_BYTES // 2**20} MB 以内、完整的图片"
            raise PersonaError(cause, "换成 PNG、JPEG、GIF 或 WebP")
        with self._writing():
            self._folder.mkdir(parents=True, exist_ok=True)
            path = _free(self._folder, stem, f".{kind}")
            with path.open("xb") as file:
                file.write(content)
        return path

    def rename(self, name: str, meaning: str) -> Path:
        old, stem = self.path(name), _stem(meaning)
        with self._writing():
            return old if stem == old.stem else old.rename(_free(old.parent, stem, old.suffix))

    def remove(self, name: str) -> None:
        with self._writing():
            self.path(name).unlink()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if not self._home.holds(self._folder):
            raise FileError("stickers 是个指向主目录外面的链接", "删掉这个链接再试")
        try:
            yield
        except OSError as error:
            cause = f"改不了表情包（{error.strerror}）"
            raise FileError(cause, "检查磁盘空间和文件夹的权限") from error


def _stem(meaning: str) -> str:
    stem = one_line(storable(meaning))
    if not stem or len(stem) > _LONGEST_NAME or _FORBIDDEN.search(stem):
        fix = f"写它的意思，比如「开心」；最多 {_LONGEST_NAME} 个字，不带斜杠这类符号"
        raise PersonaError("这个名字不能当文件名", fix)
    return stem


def _free(folder: Path, stem: str, suffix: str) -> Path:
    """Several stickers may mean the same, so a namesake is numbered and never replaced."""
    paths = (folder / f"{stem}{f' ({n})' if n > 1 else ''}{suffix}" for n in count(1))
    return next(path for path in paths if not path.exists() and not path.is_symlink())
