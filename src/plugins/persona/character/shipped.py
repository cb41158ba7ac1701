"""The texts that come with the package."""

from importlib.resources import files
from typing import Literal


def template(kind: Literal["minimal", "full"], file_name: str) -> str:
    """A PERSONA.md or STYLE.md for an operator to start from."""
    return _read(kind, file_name)


def builtin(file_name: str) -> str:
    """The PERSONA.md or STYLE.md that is used when there is no other."""
    return _read("builtin", file_name)


def _read(folder: str, file_name: str) -> str:
    return (files("persona.character") / "texts" / folder / file_name).read_text("utf-8")
