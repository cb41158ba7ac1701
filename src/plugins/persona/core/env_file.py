"""The `.env` file: read as people save it, and changed without touching the other lines."""

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from persona.core.errors import SettingsError
from persona.core.files import read_text, write_text
from persona.core.home import Home
from persona.core.lazy import lazy_pattern
from persona.core.settings_loader import carried_over, current_name

# It takes in the whole value, so that a line inside quotes is never read as another assignment.
_ASSIGNMENT = lazy_pattern(
    r"""^[^\S\n]*+ (?:(?:export|set)\ +|\$env:)? (?P<name>[A-Z_][A-Z0-9_]*+) [^\S\n]*+ [=＝:：]
        (?P<gap>[^\S\n]*+)
        (?: (?P<quoted> '(?:\\.|[^'\\])*+' | "(?:\\.|[^"\\])*+" ) [^\S\n]*+ (?:\#.*)? $
          | (?P<list> \[ [^\]\n]*+ \n [^\]=]*+ \] ) .*
          | (?P<bare> .* )
        ) \n?""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_COMMENT = lazy_pattern(r"[^\S\n]#.*")
_CURLY_QUOTED = lazy_pattern(r"[“”‘’](.*)[“”‘’]")
_QUOTED_ITEMS = lazy_pattern(r"""(?:(["'])[^"']*+\1[\s,，、]*+){2,}""")
_INVISIBLE = lazy_pattern("[\u200b\u200c\u2060]")
_OURS = lazy_pattern(
    r"^[^\S\n]*(?:export +)?(?:PERSONA_|ONEBOT_|SUPERUSERS|HOST\b|PORT\b)",
    re.MULTILINE | re.IGNORECASE,
)


def read_environment(home: Home) -> dict[str, str]:
    """Names in upper case, with NoneBot's precedence: process, `.env.{ENVIRONMENT}`, `.env`."""
    return _read(home.env_file) | read_overrides(home)


def read_overrides(home: Home) -> dict[str, str]:
    """What outranks `.env`."""
    process = _filled(os.environ)
    stage = process.get("ENVIRONMENT") or _read(home.env_file).get("ENVIRONMENT") or "prod"
    return _read(home.root / f".env.{stage}") | process


def update_env_file(home: Home, values: Mapping[str, str | None]) -> None:
    """Set each name where it stands, or at the end. None removes a name."""
    left = dict(values)

    def updated(assignment: re.Match[str]) -> str:
        name = current_name(assignment["name"].upper())
        return _line(name, left.pop(name, None)) if name in values else assignment[0]

    text = _ASSIGNMENT.sub(updated, _text_of(home.env_file))
    if text and not text.endswith("\n"):
        text += "\n"
    text += "".join(_line(name, value) for name, value in left.items())
    write_text(home.env_file, text, private=True)


def _line(name: str, value: str | None) -> str:
    if value is None:
        return ""
    needs_quotes = re.search(r"""[\s#'"\[“”‘’]""", value)
    return f"{name}={_quote(value) if needs_quotes else value}\n"


def _quote(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _text_of(path: Path) -> str:
    return _INVISIBLE.sub("", read_text(path) or "")


def _read(path: Path) -> dict[str, str]:
    text = _ASSIGNMENT.sub(_as_dotenv, _text_of(path))
    for binding in parse_stream(io.StringIO(text)):
        source = binding.original.string
        # Skipping a line of ours would quietly put a default, or no token at all, in its place.
        if binding.error and _OURS.search(source):
            line = binding.original.line + source[: source.index(source.strip())].count("\n")
            raise SettingsError(
                f"{path.name} 第 {line} 行读不懂", "写成 名字=值 的样子，引号要成对"
            )
    return _filled(dotenv_values(stream=io.StringIO(text)))


def _as_dotenv(assignment: re.Match[str]) -> str:
    """The assignment in dotenv's own syntax, on as many lines as before."""
    if assignment["quoted"]:
        value = assignment["quoted"]
    elif assignment["list"]:
        value = _quote(_COMMENT.sub("", assignment["list"]))
    else:
        value = _COMMENT.sub("", assignment["gap"] + assignment["bare"]).strip()
        if curly := _CURLY_QUOTED.fullmatch(value):
            value = _quote(curly[1])
        elif _QUOTED_ITEMS.fullmatch(value) or value.startswith("#"):
            value = _quote(value)
    return f"{assignment['name']}={value}\n"


def _filled(values: Mapping[str, str | None]) -> dict[str, str]:
    """An empty value counts as unset, as in a copied example or an unfilled Compose variable."""
    return carried_over(
        {name.upper(): value.strip() for name, value in values.items() if value and value.strip()}
    )
