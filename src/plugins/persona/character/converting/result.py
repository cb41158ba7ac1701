"""A converted character, and the account of where everything went."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

PICTURE_FILE = "picture.png"
SOURCE_FOLDER = "source"
"""The originals are kept here. Nothing in it reaches a prompt."""


class Placement(NamedTuple):
    field: str
    went: str


class Canon(NamedTuple):
    text: str
    origin: str


@dataclass
class Conversion:
    name: str
    files: dict[str, bytes] = field(default_factory=dict)
    """By their path in the character's folder."""
    canon: list[Canon] = field(default_factory=list)
    placements: list[Placement] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def place(self, what: str, *went: str) -> None:
        self.placements.append(Placement(what, "；".join(filter(None, went))))

    def add_json(self, path: str, value: object) -> None:
        self.files[path] = json.dumps(value, ensure_ascii=False, indent=2).encode(errors="replace")


def toml_lines(**values: object) -> str:
    """JSON spells strings, numbers, booleans and their lists as TOML does."""
    return "".join(f"{key} = {json.dumps(v, ensure_ascii=False)}\n" for key, v in values.items())
