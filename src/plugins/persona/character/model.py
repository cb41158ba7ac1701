"""A character as its files describe it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from persona.character.proactive import Proactive
from persona.core.turn import Portrait, Scene

PERSONA_FILE = "PERSONA.md"
STYLE_FILE = "STYLE.md"
OPTIONS_FILE = "character.toml"
IDENTITY_FILES = (PERSONA_FILE, STYLE_FILE, OPTIONS_FILE)


@dataclass(frozen=True)
class Finding:
    """Something that the operator should know about a file."""

    file: str
    line: int
    """Counted from 1 in the file as saved; 0 means the whole file."""
    code: str
    why: str
    fix: str

    def __str__(self) -> str:
        place = f"{self.file} 第 {self.line} 行" if self.line else self.file
        return f"{place} [{self.code}] {self.why}。{self.fix}。"


@dataclass(frozen=True)
class Trait:
    """Only `name` is sure to hold text: a short line leaves the other fields empty."""

    name: str
    is_base: bool
    strength: float
    trigger: str
    behaviour: str
    taboo: str


@dataclass(frozen=True)
class Persona:
    name: str
    """The value of the 名字 line, which may be prose. Empty if there is none."""
    identity: tuple[str, ...]
    background: tuple[str, ...]
    traits: tuple[Trait, ...]
    """The enabled ones, of which at most one is the base."""
    scenes: Mapping[Scene, tuple[str, ...]]
    """Only the scenes that have lines."""
    guidance: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By mode."""

    @property
    def is_empty(self) -> bool:
        return not (self.identity or self.background or self.traits or self.scenes)


@dataclass(frozen=True)
class Style:
    sections: Mapping[str, tuple[str, ...]]
    """Only the sections that have rules."""
    guidance: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By mode. It outranks the persona's."""

    @property
    def rule_count(self) -> int:
        return sum(map(len, self.sections.values()))

    @property
    def is_empty(self) -> bool:
        return not (self.sections or self.guidance)


@dataclass(frozen=True)
class Character:
    persona: Persona
    style: Style
    source: Literal["file", "previous", "settings", "builtin"]
    style_source: Literal["file", "previous", "builtin"]
    locale: str
    names: tuple[str, ...]
    """What people call it: its name, if that is a name and not prose, and its aliases."""
    findings: tuple[Finding, ...]
    relic: str = ""
    proactive: Proactive = field(default_factory=Proactive)

    @cached_property
    def portrait(self) -> Portrait:
        traits = (" ".join([t.name, t.trigger, t.behaviour]).strip() for t in self.persona.traits)
        persona, guidance = self.persona, {**self.persona.guidance, **self.style.guidance}
        return Portrait(
            self.names,
            self.locale,
            persona.identity,
            persona.background,
            tuple(traits),
            guidance,
            self.relic,
        )
