"""The history of a character's files. Each function blocks, so a server calls it in a thread."""

import asyncio
import contextlib
import difflib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from persona.character.model import OPTIONS_FILE, PERSONA_FILE, STYLE_FILE
from persona.core.clock import Clock
from persona.core.errors import FileError, PersonaError
from persona.core.files import MAX_FILE_BYTES, decode
from persona.core.home import Home
from persona.core.log import logger
from persona.store.versions import Snapshot, Versions, digest, stage

BY_HAND = "手动修改"

_COVERED = re.compile(
    rf"{re.escape(PERSONA_FILE)}|{re.escape(STYLE_FILE)}|{re.escape(OPTIONS_FILE)}"
    r"|(?:lore/)?[^./\\:\0][^/\\:\0]{0,200}\.(?i:md|toml|json)"
)
_LARGEST_FILE = 32 * 1024 * 1024
_MOST_LINES_COMPARED = 5000  # difflib takes quadratic time


class ChangedMeanwhile(FileError):
    """Saving would overwrite an edit that the saver has not seen."""


def take_snapshot(home: Home, clock: Clock, cause: str) -> Snapshot | None:
    """None if nothing has changed. Raises `FileError`."""
    versions = Versions(home)
    if cause == BY_HAND and versions.latest() is None:
        cause = "最初的样子"
    return versions.add(_read_all(home), clock.now(), cause)


@contextlib.contextmanager
def recorded(home: Home, clock: Clock, cause: str) -> Iterator[None]:
    """Around a write. It does not begin unless what it would replace has been kept."""
    take_snapshot(home, clock, BY_HAND)
    yield
    note_written(home, clock, cause)


def note_written(home: Home, clock: Clock, cause: str) -> None:
    """The snapshot after a write, whose failure does not make the write a failure."""
    try:
        take_snapshot(home, clock, cause)
    except FileError as error:
        logger.warning("文件已经改好，但{}", error)


def history(home: Home) -> list[Snapshot]:
    """Newest first."""
    return Versions(home).all()[::-1]


def diff(home: Home, a: int | str, b: int | str | None = None) -> str:
    """A unified diff from snapshot `a` to `b`, or to the files as they are. Empty if the same."""
    old, new = _contents(home, a), _read_all(home) if b is None else _contents(home, b)
    changed = sorted(name for name in old | new if old.get(name) != new.get(name))
    sides = f"快照 {a}", "现在" if b is None else f"快照 {b}"
    return "\n".join(_compare(name, old.get(name), new.get(name), sides) for name in changed)


def rollback(home: Home, snapshot: int | str, clock: Clock) -> Snapshot | None:
    """Every file as it was then, or no change at all. None if they are like that already."""
    wanted = _contents(home, snapshot)
    take_snapshot(home, clock, BY_HAND)
    _replace(home, dict.fromkeys(_read_all(home)) | wanted)
    return take_snapshot(home, clock, f"回到快照 {snapshot}")


def open_file(home: Home, name: str) -> tuple[str, str]:
    """A file's text, and the digest to save it with. Both are empty if there is no such file."""
    content = _read(_path(home, name))
    return ("", "") if content is None else (decode(content, name), digest(content))


def save_file(
    home: Home, name: str, text: str, expected_digest: str, clock: Clock, cause: str = "网页编辑"
) -> str:
    """Keeps the file's encoding and line ends. Returns its new digest."""
    earlier = _read(_path(home, name))
    content = _encoded_like(earlier or b"", text.replace("\r\n", "\n"))
    limit = _LARGEST_FILE if name.startswith("lore/") else MAX_FILE_BYTES
    if len(content) > limit:
        raise FileError(f"{name} 超过了 {limit >> 20} MB 的上限，没有保存", "删减内容")
    with recorded(home, clock, cause):
        now = _read(_path(home, name))
        if ("" if now is None else digest(now)) != expected_digest:
            raise ChangedMeanwhile(
                f"{name} 刚在别处被改过，没有保存", "复制好你的改动，重新打开再改"
            )
        _replace(home, {name: content})
    return digest(content)


class FileWatch:
    """Takes a snapshot when the files have been edited under a running bot."""

    def __init__(self, home: Home, clock: Clock) -> None:
        self._home, self._clock = home, clock
        self._seen: list[tuple[str, int, int]] | None = None

    async def keep_edits(self) -> None:
        await asyncio.to_thread(self._look)

    def _look(self) -> None:
        if (now := _fingerprint(self._home)) != self._seen:
            take_snapshot(self._home, self._clock, BY_HAND)
            self._seen = now


def _fingerprint(home: Home) -> list[tuple[str, int, int]]:
    """Differs once a file has been written, and costs no reading."""
    found = []
    for name in _names(home):
        with contextlib.suppress(OSError):
            status = (home.character / name).stat()
            found.append((name, status.st_mtime_ns, status.st_size))
    return found


def _names(home: Home) -> list[str]:
    folder = home.character
    paths = [*folder.glob("*"), *folder.glob("lore/*")]
    named = ((path.relative_to(folder).as_posix(), path) for path in paths)
    return sorted(
        name
        for name, path in named
        if _COVERED.fullmatch(name)
        and path.is_file()
        and home.holds(path)
        and path.stat().st_size <= _LARGEST_FILE
    )


def _path(home: Home, name: str) -> Path:
    if not _COVERED.fullmatch(name):
        raise FileError(
            "这不是角色的文件", f"只能改 {PERSONA_FILE}、{STYLE_FILE} 这些和 lore/ 里的"
        )
    if not home.holds(path := home.character / name):
        raise FileError(f"{name} 是个指向主目录外面的链接，没有动它", "把文件本身复制进来")
    return path.resolve()


def _read(path: Path) -> bytes | None:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise FileError(f"{path.name} 太大了", "确认没有放错文件")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise FileError(f"读不了 {path.name}（{error.strerror}）", "检查文件的权限") from error


def _read_all(home: Home) -> dict[str, bytes]:
    found = ((name, _read(home.character / name)) for name in _names(home))
    return {name: content for name, content in found if content is not None}


def _contents(home: Home, number: int | str) -> dict[str, bytes]:
    versions, digits = Versions(home), str(number).strip().lstrip("#")
    snapshot = versions.find(int(digits)) if digits.isdecimal() and len(digits) < 10 else None
    if snapshot is None:
        raise PersonaError("没有这个快照", "用 qq-persona history 看看有哪些")
    return versions.contents(snapshot)


def _replace(home: Home, wanted: Mapping[str, bytes | None]) -> None:
    """All is written, the way back too, before anything is renamed. None removes a file."""
    targets = {_path(home, name): content for name, content in wanted.items()}
    earlier = {path: old for path in targets if (old := _read(path)) != targets[path]}
    drafts: dict[Path, Path] = {}
    ways_back: dict[Path, Path] = {}
    done: list[Path] = []
    try:
        for path, old in earlier.items():
            for staged, content in ((drafts, targets[path]), (ways_back, old)):
                if content is not None:
                    staged[path] = stage(path, content)
        for path in earlier:
            _swap_in(drafts.get(path), path)
            done.append(path)
    except OSError as error:
        for path in done:
            _swap_in(ways_back.get(path), path)
        cause = f"写不了角色的文件（{error.strerror}），什么都没有改"
        raise FileError(cause, "检查磁盘空间和文件夹的权限") from error
    finally:
        for draft in (*drafts.values(), *ways_back.values()):
            draft.unlink(missing_ok=True)


def _swap_in(draft: Path | None, path: Path) -> None:
    if draft:
        draft.replace(path)
    else:
        path.unlink(missing_ok=True)


def _encoded_like(earlier: bytes, text: str) -> bytes:
    with contextlib.suppress(FileError):
        was = decode(earlier, "")
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "gb18030", "cp950"):
            for newline in ("\n", "\r\n"):
                with contextlib.suppress(UnicodeEncodeError):
                    if was.replace("\n", newline).encode(encoding) == earlier:
                        content = text.replace("\n", newline).encode(encoding)
                        if decode(content, "") == text:
                            return content
    return text.encode(errors="replace")


def _compare(name: str, old: bytes | None, new: bytes | None, sides: tuple[str, str]) -> str:
    try:
        before, after = (decode(content or b"", name).splitlines() for content in (old, new))
    except FileError:
        return f"{name}：有改动，但其中一份不是完整的文本"
    if max(len(before), len(after)) > _MOST_LINES_COMPARED:
        return f"{name}：有改动（{len(before)} 行 → {len(after)} 行），太长了，不逐行比较"
    titles = (f"{name}（{side}）" for side in sides)
    lines = difflib.unified_diff(before, after, next(titles), next(titles), n=2, lineterm="")
    return "\n".join(lines) or f"{name}：文字没变，变的是编码、换行或文件的有无"
