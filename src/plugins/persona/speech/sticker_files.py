"""The pictures in the stickers folder, kept in step with it at the cost of a `stat` a folder."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from persona.core.home import Home
from persona.core.log import logger

MAX_BYTES = 8 * 1024 * 1024
_MAX_PIXELS = 4096 * 4096
_MAX_DEPTH = 4
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_MAGIC = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_TICK_NS = 2 * 10**9  # FAT keeps times to two seconds

_Stamp = tuple[int, int, int] | None


class StickerFiles:
    """A file's name here is its path in the folder, with forward slashes."""

    def __init__(self, home: Home, folder: Path) -> None:
        self._home = home
        self._folder = folder
        self._names: frozenset[str] = frozenset()
        self._folders: dict[Path, _Stamp] = {}
        self._refused: dict[Path, _Stamp] = {}
        """Watched one by one: finishing a copy or mending a file does not touch its folder."""
        self._settled = False

    def names(self) -> frozenset[str]:
        watched = (*self._folders.items(), *self._refused.items())
        if not self._settled or any(_stamp(path) != stamp for path, stamp in watched):
            self._scan()
        return self._names

    def read(self, name: str) -> bytes | None:
        """None for a file that has gone or does not open. It is left out until it changes."""
        path = self._folder / name
        try:
            if self._home.holds(path) and (content := _start_of(path, MAX_BYTES)):
                _decode(content)
                return content
        except Exception as error:  # noqa: BLE001 - a decoder may raise anything on a damaged file
            logger.debug("表情解码失败：{!r}", error)
        self._refuse(path)
        self._names -= {name}
        return None

    def _scan(self) -> None:
        self._folders = {}
        self._refused = {path: was for path, was in self._refused.items() if _stamp(path) == was}
        names = frozenset(self._walk(self._folder, "", frozenset()))
        if names != self._names:
            self._names = names
        # A second change within one tick of the file system's clock leaves the stamp as it was.
        now = time.time_ns()
        self._settled = all(abs(now - s[0]) > _TICK_NS for s in self._folders.values() if s)

    def _walk(self, folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[str]:
        self._folders[folder] = _stamp(folder)
        try:
            real = folder.resolve()
            if real in above or len(above) > _MAX_DEPTH or not self._home.holds(real):
                return
            with os.scandir(folder) as listing:
                entries = [entry for entry in listing if not entry.name.startswith((".", "@eaDir"))]
        except (OSError, RuntimeError):  # the latter is a loop of links
            return
        for entry in entries:
            name = prefix + entry.name
            with contextlib.suppress(OSError, RuntimeError):
                if entry.is_dir():
                    yield from self._walk(folder / entry.name, name + "/", above | {real})
                elif (name in self._names and not entry.is_symlink()) or self._admit(name):
                    yield name

    def _admit(self, name: str) -> bool:
        path = self._folder / name
        if path in self._refused:
            return False
        is_inside = not path.is_symlink() or self._home.holds(path)  # its folder is known to be
        if is_inside and _MAGIC.match(_start_of(path, 12)):
            return True
        if path.suffix.lower() in _SUFFIXES:
            self._refuse(path)
        return False

    def _refuse(self, path: Path) -> None:
        self._refused[path] = _stamp(path)
        logger.warning(
            "跳过表情 {}：它得是 {} MB 以内、完整的 PNG、JPEG、GIF 或 WebP，也不能链接到主目录之外",
            readable(path.name),
            MAX_BYTES // 2**20,
        )


def picture_format(content: bytes) -> str | None:
    """`png`, `jpeg`, `gif` or `webp`, if it is a whole picture that could be sent."""
    try:
        return _decode(content)
    except Exception as error:  # noqa: BLE001 - as in `read`
        logger.debug("表情解码失败：{!r}", error)
        return None


def readable(name: str) -> str:
    """A zip made on Windows and unpacked on Linux leaves its names in GBK."""
    return "/".join(map(_readable_part, name.split("/")))


def _readable_part(part: str) -> str:
    raw = os.fsencode(part)
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("gb18030", "replace")


def _start_of(path: Path, length: int) -> bytes:
    """Empty unless it is an ordinary file, and small enough."""
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_BYTES:
            with path.open("rb") as file:
                return file.read(length)
    return b""


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _decode(content: bytes) -> str:
    from PIL import Image

    with Image.open(BytesIO(content), formats=_FORMATS) as image:
        if image.width * image.height > _MAX_PIXELS:
            raise ValueError("too many pixels")
        image.draft(None, (1, 1))
        image.load()
        return str(image.format).lower().replace("mpo", "jpeg")
