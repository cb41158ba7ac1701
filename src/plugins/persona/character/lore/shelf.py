"""The books in a `lore` folder as they are now, or as they were when last whole."""

import asyncio
import os
import stat
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from persona.character.lore.json_file import MAX_BOOK_BYTES, json_text, parse_json, read_json
from persona.character.lore.library import Library
from persona.character.lore.model import Book
from persona.character.lore.parsing import parse_book
from persona.character.model import Finding
from persona.core.errors import FileError
from persona.core.files import write_text
from persona.core.home import Home
from persona.core.log import logger

_TIMESTAMP_GRAIN = 2  # seconds within which a second edit may leave the file's time unchanged
_MAX_PROBLEMS = 10

_Listing = dict[str, tuple[float, ...]]


@dataclass(frozen=True)
class _Version:
    digest: bytes
    book: Book | None
    findings: tuple[Finding, ...]


class Shelf:
    def __init__(self, home: Home, folder: Path) -> None:
        self._home = home
        self._folder = folder
        self._copies = (
            home.data / "last-good" / home.member / os.path.relpath(folder, home.character)
        )
        self._lock = threading.Lock()
        self._listing: _Listing = {}
        self._unsure: set[str] = set()
        self._versions: dict[str, _Version] = {}
        self._library = Library()

    async def library(self) -> Library:
        """Usually this costs one listing. Reading and indexing happen in a thread."""
        if not self._unsure and self._list() == self._listing:
            return self._library
        return await asyncio.to_thread(self._refresh)

    def _list(self) -> _Listing:
        try:
            with os.scandir(self._folder) as found:
                return {e.name: _signature(e) for e in found if not e.name.startswith((".", "~"))}
        except OSError:
            return {}

    def _refresh(self) -> Library:
        with self._lock:
            listing, now = self._list(), time.time()
            versions = {
                name: self._versions[name]
                if listing[name] == self._listing.get(name) and name not in self._unsure
                else self._load(name)
                for name in sorted(listing)
            }
            if _digests(versions) != _digests(self._versions):
                findings = [each for version in versions.values() for each in version.findings]
                for finding in findings:
                    if finding not in self._library.findings:
                        logger.warning("{}", finding)
                books = (version.book for version in versions.values() if version.book)
                self._library = Library(books, findings)
                self._drop_copies_except(listing)
            self._unsure = {n for n, s in listing.items() if abs(now - s[0]) < _TIMESTAMP_GRAIN}
            self._versions, self._listing = versions, listing
            return self._library

    def _load(self, name: str) -> _Version:
        path, shown, known = self._folder / name, f"lore/{name}", self._versions.get(name)
        if not name.lower().endswith(".json"):
            return _Version(b"", None, _misnamed(path, shown))
        if not self._home.holds(path):
            why, fix = "它是个链接，没有指向主目录里面，所以没有读", "把文件本身复制到 lore 里"
            return _Version(b"outside", None, (Finding(shown, 0, "OUTSIDE_HOME", why, fix),))
        digest = b""
        try:
            content = _read(path)
            digest = blake2b(content).digest()
            if known and known.digest == digest:
                return known
            text = json_text(content, name)
            book = parse_book(parse_json(text, name), name)
        except FileError as error:
            previous = known.book if known and known.book else self._copy_of(name)
            why = f"{error.cause}，{'先用上一个完好的版本' if previous else '这本先不用'}"
            finding = Finding(shown, 0, "LORE_UNREADABLE", why, error.fix)
            return _Version(digest or why.encode(errors="replace"), previous, (finding,))
        self._keep_copy(name, text)
        problems = book.problems[:_MAX_PROBLEMS]
        fix = "在编辑器里改好这一条，再导出一次"
        return _Version(
            digest, book, tuple(Finding(shown, 0, "LORE_FIELD", p, fix) for p in problems)
        )

    def _copy_of(self, name: str) -> Book | None:
        with suppress(FileError):  # usually there is none
            if self._home.holds(self._copies / name):
                return parse_book(read_json(_read(self._copies / name), name), name)
        return None

    def _keep_copy(self, name: str, text: str) -> None:
        path = self._copies / name
        try:
            if self._home.holds(path) and not (path.exists() and _read(path) == text.encode()):
                write_text(path, text)
        except FileError as error:
            logger.warning("{} 在 data/last-good 里的备份存不了，聊天不受影响：{}", name, error)

    def _drop_copies_except(self, listing: _Listing) -> None:
        with suppress(OSError):
            if self._home.holds(self._copies):
                for copy in self._copies.iterdir():
                    if copy.name not in listing and not copy.name.startswith("."):
                        copy.unlink()


def _digests(versions: dict[str, _Version]) -> dict[str, bytes]:
    return {name: version.digest for name, version in versions.items()}


def _signature(entry: os.DirEntry[str]) -> tuple[float, ...]:
    try:
        status = entry.stat()
    except OSError:
        return (0,)
    return status.st_mtime, status.st_ctime, status.st_size, status.st_ino


def _read(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise FileError(f"{path.name} 不是普通文件", "删掉它，换成导出的 JSON 文件")
        with path.open("rb") as file:
            return file.read(MAX_BOOK_BYTES + 1)
    except OSError as error:
        raise FileError(f"读不了 {path.name}（{error.strerror}）", "检查文件的权限") from error


def _misnamed(path: Path, shown: str) -> tuple[Finding, ...]:
    """Windows hides extensions, so Notepad leaves a second one."""
    if not path.name.lower().endswith(".json.txt"):
        return ()
    return (Finding(shown, 0, "MISNAMED", "文件名不是以 .json 结尾，没有读它", "去掉末尾的 .txt"),)
