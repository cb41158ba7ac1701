"""A lorebook, whichever program wrote it. The defaults are SillyTavern's."""

from dataclasses import dataclass
from enum import IntEnum
from hashlib import blake2b

from persona.core.text import one_line, shorten


class Position(IntEnum):
    BEFORE_CHARACTER = 0
    AFTER_CHARACTER = 1
    BEFORE_NOTE = 2
    AFTER_NOTE = 3
    AT_DEPTH = 4
    BEFORE_EXAMPLES = 5
    AFTER_EXAMPLES = 6


class Logic(IntEnum):
    """What the secondary keys must do once a primary key is found."""

    AND_ANY = 0
    NOT_ALL = 1
    NOT_ANY = 2
    AND_ALL = 3


class Role(IntEnum):
    SYSTEM = 0
    USER = 1
    ASSISTANT = 2


@dataclass(frozen=True, slots=True)
class Entry:
    book: str
    uid: str
    content: str = ""
    comment: str = ""
    keys: tuple[str, ...] = ()
    secondary_keys: tuple[str, ...] = ()
    decorators: tuple[str, ...] = ()
    """The `@@` lines that its content began with."""
    enabled: bool = True
    constant: bool = False
    selective: bool = True
    logic: int = Logic.AND_ANY
    order: float = 100
    position: int = Position.BEFORE_CHARACTER
    depth: int = 4
    role: int = Role.SYSTEM
    probability: float = 100
    groups: tuple[str, ...] = ()
    group_override: bool = False
    group_weight: float = 100
    group_scoring: bool = False
    scan_depth: int | None = None
    case_sensitive: bool = False
    whole_words: bool = True
    exclude_recursion: bool = False
    prevent_recursion: bool = False
    recursion_level: int = 0
    """Above 0 it fires only in recursion, once that level is open."""
    sticky: int = 0
    cooldown: int = 0
    delay: int = 0
    ignore_budget: bool = False
    characters: tuple[str, ...] = ()
    excludes_characters: bool = False
    triggers: tuple[str, ...] = ()
    scans_description: bool = False
    scans_personality: bool = False
    scans_scenario: bool = False

    @property
    def title(self) -> str:
        return shorten(one_line(self.comment or next(iter(self.keys), f"#{self.uid}")), 24)

    @property
    def is_blocked(self) -> bool:
        return "@@dont_activate" in self.decorators and "@@activate" not in self.decorators

    @property
    def needs_no_key(self) -> bool:
        return self.constant or "@@activate" in self.decorators

    @property
    def has_place(self) -> bool:
        return Position.BEFORE_CHARACTER <= self.position <= Position.AFTER_EXAMPLES

    @property
    def fingerprint(self) -> str:
        """Timers are kept under this, so editing an entry voids them."""
        return blake2b(repr(self).encode(), digest_size=8).hexdigest()


@dataclass(frozen=True)
class Book:
    name: str
    entries: tuple[Entry, ...]
    problems: tuple[str, ...] = ()
    """What could not be read as written, one sentence each."""
