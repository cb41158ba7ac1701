"""Keys shaped `/pattern/flags`, which are JavaScript, compiled for the `regex` package."""

import re
from dataclasses import dataclass

import regex

_SHAPE = re.compile(r"/((?:\\.|[^\\/])+)/([gimsuy]*)", re.S)
_ESCAPE = (
    r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\{[0-9a-fA-F]{1,6}\}|\\u[0-9a-fA-F]{4}"
    r"|\\x[0-9a-fA-F]{2}|\\[pP]\{[\w=]{1,60}\}|\\k<\w{1,60}>|\\c[A-Za-z]|\\\d{1,3}|\\."
)
_TOKEN = re.compile(rf"{_ESCAPE}|\{{\d+(?:,\d*)?\}}|\(\?[:=!<]?|\[\^?\]?|.", re.S)
_LONGEST = 4000
_LARGEST_UNROLLED = 20_000  # `regex` writes out a{n} n times, so nested counts exhaust memory
_WORD = "A-Za-z0-9_"
# In JavaScript these are ASCII. The gaps in \W are letters that ignoring case folds into ASCII.
_CLASSES = {
    "w": _WORD,
    "d": "0-9",
    "W": r"\x00-/:-@\[-\^`{-\u012f\u0132-\u017e\u0180-\u2129\u212b-\U0010ffff",
    "D": r"\x00-/:-\U0010ffff",
}
_OUTSIDE_A_CLASS = {
    r"\b": f"(?:(?<=[{_WORD}])(?![{_WORD}])|(?<![{_WORD}])(?=[{_WORD}]))",
    r"\B": f"(?:(?<=[{_WORD}])(?=[{_WORD}])|(?<![{_WORD}])(?![{_WORD}]))",
    "[]": "(?!)",
    "[^]": "(?s:.)",
    "{": r"\{",
    "}": r"\}",
}
_FLAGS = {"i": regex.I, "m": regex.M, "s": regex.S}


@dataclass(frozen=True)
class Source:
    body: str
    flags: str


def as_source(key: str) -> Source | None:
    shape = _SHAPE.fullmatch(key) if key.startswith("/") else None
    return Source(shape[1], shape[2]) if shape else None


def tokens(body: str) -> list[str]:
    return _TOKEN.findall(body)


def compile_source(source: Source) -> "regex.Pattern[str] | None":
    """None if it is invalid, and SillyTavern then takes the key as plain text."""
    if len(source.body) > _LONGEST:
        return None
    try:
        body = _translate(source.body, is_multiline="m" in source.flags)
        flags = sum(flag for letter, flag in _FLAGS.items() if letter in source.flags)
        return regex.compile(rf"\A(?:{body})" if "y" in source.flags else body, flags | regex.V0)
    except (regex.error, ValueError, RecursionError, OverflowError):
        return None


def _translate(body: str, *, is_multiline: bool) -> str:
    written: list[str] = []
    sizes, last_size, in_class = [0], 1, False
    for token in tokens(body):
        if in_class:
            in_class = not token.endswith("]") or token.startswith("\\")
            written.append(_inside_a_class(token))
            continue
        if token == "(?":
            raise ValueError("not a group that JavaScript knows")
        if token.startswith("("):
            sizes.append(0)
        elif token.startswith("{") and len(token) > 1:
            times = max(int(token[1:-1].partition(",")[0]), 1)
            sizes[-1] += last_size * (times - 1)
            last_size *= times
        else:
            last_size = sizes.pop() if token == ")" and len(sizes) > 1 else 1
            sizes[-1] += last_size
        if sizes[-1] > _LARGEST_UNROLLED:
            raise ValueError("too many repeats")
        in_class = token in ("[", "[^")
        written.append(r"\Z" if token == "$" and not is_multiline else _outside_a_class(token))
    return "".join(written)


def _outside_a_class(token: str) -> str:
    if token in _OUTSIDE_A_CLASS:
        return _OUTSIDE_A_CLASS[token]
    if not token.startswith("\\"):
        return token
    if token[1:] in _CLASSES:
        return f"[{'^' if token[1].isupper() else ''}{_CLASSES[token[1].lower()]}]"
    return f"(?P={token[3:-1]})" if token.startswith(r"\k<") else _escape(token)


def _inside_a_class(token: str) -> str:
    if not token.startswith("\\"):
        return token.replace("[", r"\[")
    return _CLASSES.get(token[1:]) or _escape(token)


def _escape(token: str) -> str:
    if token.startswith(r"\u{"):
        return rf"\U{int(token[3:-1], 16):08x}"
    if token.startswith(r"\u") and len(token) == 12:
        return bytes.fromhex(token.replace(r"\u", "")).decode("utf-16-be")
    if token.startswith(r"\c") and len(token) == 3:
        return rf"\x{ord(token[2]) % 32:02x}"
    is_plain_letter = len(token) == 2 and token[1].isalpha() and token[1] not in "bfnrtvsS"
    return token[1] if is_plain_letter else token
