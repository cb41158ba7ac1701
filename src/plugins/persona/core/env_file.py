"""The `.env` file: read as people save it, and changed without touching the other lines."""

import io
import os
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from persona.core.errors import SettingsError
from persona.core.files import read_text, write_text
from persona.core.home import Home
from persona.core.lazy import lazy_pattern
from persona.core.settings_loader import carried_over, current_name

# dotenv takes quadratic time over quotes that never close, and over blanks inside a value.
_MAX_CHARACTERS = 64_000
_ENDLESS_BLANK = re.compile(r"[^\S\n]{500}")
_VARIABLE = re.compile(r"\$\{([^${}:]*+)(?::-([^}]{0,500}+))?\}")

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
    if not _filled(values).keys() <= _parse(text, home.env_file).keys():
        raise SettingsError(f"{home.env_file.name} 里有没闭合的引号", "补上另一半，再保存一次")
    write_text(home.env_file, text, private=True)


def _line(name: str, value: str | None) -> str:
    if value is None:
        return ""
    needs_quotes = re.search(r"""[\s#'"\[“”‘’]""", value)
    return f"{name}={_quote(value) if needs_quotes else value}\n"


def _quote(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _text_of(path: Path) -> str:
    if len(text := read_text(path) or "") > _MAX_CHARACTERS:
        raise _too_long(path)
    if _ENDLESS_BLANK.search(text):
        raise SettingsError(f"{path.name} 里有连续几百个空格", "删掉它们")
    return _INVISIBLE.sub("", text)


def _too_long(path: Path) -> SettingsError:
    cause = f"{path.name} 的内容超过了 {_MAX_CHARACTERS} 字的上限"
    return SettingsError(cause, "删减内容，并看看有没有反复引用的 ${…}")


def _read(path: Path) -> dict[str, str]:
    return _parse(_text_of(path), path)


def _parse(written: str, path: Path) -> dict[str, str]:
    text = _ASSIGNMENT.sub(_as_dotenv, written)
    values: dict[str, str] = {}
    known, room = ChainMap(values, os.environ), _MAX_CHARACTERS
    for binding in parse_stream(io.StringIO(text)):
        source = binding.original.string
        # Skipping a line of ours would quietly put a default, or no token at all, in its place.
        if binding.error and _OURS.search(source):
            line = binding.original.line + source[: source.index(source.strip())].count("\n")
            raise SettingsError(
                f"{path.name} 第 {line} 行读不懂", "写成 名字=值 的样子，引号要成对"
            )
        if binding.key:  # as dotenv does it, but `A=${A}${A}` cannot double without end
            pieces = list(_expanded(binding.value or "", known))
            if (room := room - sum(map(len, pieces))) < 0:
                raise _too_long(path)
            values[binding.key] = "".join(pieces)
    return _filled(values)


def _expanded(value: str, known: Mapping[str, str]) -> Iterator[str]:
    done = 0
    for variable in _VARIABLE.finditer(value):
        yield value[done : variable.start()]
        yield known.get(variable[1], variable[2] or "")
        done = variable.end()
    yield value[done:]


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
