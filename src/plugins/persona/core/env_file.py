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

# Indents that an input method or a web page leaves, a shell's `set`, and look-alikes of `=`.
_ASSIGNMENT = re.compile(r"^[^\S\n]*(?:set +|\$env:)?([A-Za-z_]\w*)[^\S\n]*[=＝:：][^\S\n]*", re.M)
_CURLY_QUOTED = re.compile(r"=[“‘](.*)[”’][^\S\n]*$", re.M)
_INVISIBLE = re.compile("[\u200b-\u200d\u2060\x1a]")


def read_environment(home: Home) -> dict[str, str]:
    """Names in upper case, with NoneBot's precedence: process, `.env.{ENVIRONMENT}`, `.env`."""
    process = {name.upper(): value.strip() for name, value in os.environ.items() if value.strip()}
    common = _read(home.env_file)
    stage = process.get("ENVIRONMENT") or common.get("ENVIRONMENT") or "prod"
    return common | _read(home.root / f".env.{stage}") | process


def update_env_file(home: Home, values: Mapping[str, str | None]) -> None:
    """Set each name where it stands, or at the end. None removes a name."""
    left = dict(values)
    text = ""
    for binding in parse_stream(io.StringIO(_tidy(read_text(home.env_file) or ""))):
        name, original = (binding.key or "").upper(), binding.original.string
        if name in values:
            blank_lines = original[: len(original) - len(original.lstrip())]
            original = blank_lines + _line(name, left.pop(name, None))
        text += original
    if text and not text.endswith("\n"):
        text += "\n"
    text += "".join(_line(name, value) for name, value in left.items())
    write_text(home.env_file, text, private=True)


def _line(name: str, value: str | None) -> str:
    if value is None:
        return ""
    if re.search(r"[\s#']", value):
        value = "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return f"{name}={value}\n"


def _tidy(text: str) -> str:
    return _CURLY_QUOTED.sub(r"='\1'", _ASSIGNMENT.sub(r"\1=", _INVISIBLE.sub("", text)))


def _read(path: Path) -> dict[str, str]:
    text = _tidy(read_text(path) or "")
    for binding in parse_stream(io.StringIO(text)):
        source = binding.original.string
        # Skipping a line of ours would quietly put a default, or no token at all, in its place.
        if binding.error and re.match(r"\s*(PERSONA_|ONEBOT_|SUPERUSERS|HOST|PORT)", source, re.I):
            line = binding.original.line + source[: source.index(source.strip())].count("\n")
            raise SettingsError(
                f"{path.name} 第 {line} 行读不懂", "写成 名字=值 的样子，引号要成对"
            )
    values = dotenv_values(stream=io.StringIO(text))
    return {
        name.upper(): value.strip() for name, value in values.items() if value and value.strip()
    }
