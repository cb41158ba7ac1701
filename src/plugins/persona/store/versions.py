"""Earlier versions of a character's files: each content once, and a list for each snapshot."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from persona.core.errors import FileError
from persona.core.files import draft_beside, write_text, writing_to_disk
from persona.core.home import Home

MOST_SNAPSHOTS = 200
MOST_BYTES = 100 * 1024 * 1024


class Snapshot(BaseModel, frozen=True):
    id: int
    at: datetime
    cause: str
    files: dict[str, str]
    """The digest of each file, by its path in the character's folder."""
    changed: tuple[str, ...]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def stage(path: Path, content: bytes) -> Path:
    """A whole copy beside `path`, ready to be renamed over it. Raises `OSError`."""
    draft = draft_beside(path)
    try:
        with writing_to_disk(draft) as file:
            file.write(content)
        draft.chmod(path.stat().st_mode if path.exists() else 0o644)
    except OSError:
        draft.unlink()
        raise
    return draft


class Versions:
    def __init__(self, home: Home) -> None:
        self._folder = home.data / "snapshots" / home.key
        self._contents = self._folder / "contents"

    def all(self) -> list[Snapshot]:
        """Oldest first. A damaged one costs only itself."""
        return [found for number in self._numbers() if (found := self.find(number))]

    def latest(self) -> Snapshot | None:
        return next(filter(None, map(self.find, reversed(self._numbers()))), None)

    def find(self, number: int) -> Snapshot | None:
        try:
            return Snapshot.model_validate_json(self._list(number).read_bytes())
        except (OSError, ValidationError):
            return None

    def contents(self, snapshot: Snapshot) -> dict[str, bytes]:
        found = {name: self._content(key) for name, key in snapshot.files.items()}
        if lost := [name for name, content in found.items() if content is None]:
            raise FileError(f"快照 {snapshot.id} 里的 {lost[0]} 丢了或坏了", "换一个快照")
        return {name: content or b"" for name, content in found.items()}

    def add(self, contents: Mapping[str, bytes], at: datetime, cause: str) -> Snapshot | None:
        """None if the latest snapshot holds the same."""
        files = {name: digest(content) for name, content in contents.items()}
        before = latest.files if (latest := self.latest()) else {}
        changed = tuple(sorted(n for n in before | files if before.get(n) != files.get(n)))
        try:
            for name, key in files.items():
                if self._content(key) is None:
                    stage(self._contents / key, contents[name]).replace(self._contents / key)
            if not changed:
                return None
            number = max(self._numbers(), default=0) + 1
            snapshot = Snapshot(id=number, at=at, cause=cause, files=files, changed=changed)
            write_text(self._list(number), snapshot.model_dump_json(indent=1))
            self._drop_oldest()
        except OSError as error:
            cause = f"没能存下快照（{error.strerror}）"
            raise FileError(cause, "检查磁盘空间和 data/ 的权限") from error
        return snapshot

    def _drop_oldest(self) -> None:
        """The last two always stay, so that the latest change can be undone."""
        kept: set[str] = set()
        size = 0
        for age, snapshot in enumerate(reversed(self.all())):
            own = [self._contents / key for key in set(snapshot.files.values()) - kept]
            size += sum(path.stat().st_size for path in own if path.exists())
            if age < 2 or (age < MOST_SNAPSHOTS and size <= MOST_BYTES):
                kept.update(snapshot.files.values())
                continue
            self._list(snapshot.id).unlink(missing_ok=True)
            for path in own:
                if path.parent == self._contents:
                    path.unlink(missing_ok=True)

    def _numbers(self) -> list[int]:
        stems = (path.stem for path in self._folder.glob("*.json"))
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def _list(self, number: int) -> Path:
        return self._folder / f"{number}.json"

    def _content(self, key: str) -> bytes | None:
        try:
            content = (self._contents / key).read_bytes()
        except OSError:
            return None
        return content if digest(content) == key else None
