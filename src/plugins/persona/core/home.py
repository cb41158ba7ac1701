"""The home folder and the places in it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def here(cls) -> "Home":
        return cls(Path.cwd())

    @property
    def env_file(self) -> Path:
        return self.root / ".env"

    @property
    def character(self) -> Path:
        return self.root / ".qq-persona"

    @property
    def data(self) -> Path:
        return self.root / "data"

    def holds(self, path: Path) -> bool:
        """Whether `path` is still inside the home once its links are followed."""
        return path.resolve().is_relative_to(self.root.resolve())
