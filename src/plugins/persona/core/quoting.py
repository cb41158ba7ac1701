"""What people type, made fit to stand in a prompt without passing for anything else."""

import re

from persona.core.text import one_line, shorten

_NAME_LENGTH = 16
# The engine alone writes 【】, so a heading or a note cannot be typed.
_ENGINE_BRACKETS = str.maketrans("【】", "〖〗")
# The inside of `[[`, `]]`, `<|im_start|>` and `<think>`: a space there makes them ordinary text.
_SEAMS = re.compile(
    r"(?<=[\[［〔])(?=[\[［〔])|(?<=[\]］〕])(?=[\]］〕])|(?<=<)(?=[|｜]|/?think|/?s>)", re.I
)
_NOT_IN_NAMES = re.compile(r"[:：#＃@\[\]［］【】〔〕（）()「」<>]")
_INVISIBLE = re.compile("[\u200b\u200c\u200e\u200f\u202a-\u202e\u2060-\u2069\u3164\ufeff]")


def as_data(text: str) -> str:
    return _SEAMS.sub(" ", _INVISIBLE.sub("", text).translate(_ENGINE_BRACKETS))


def plain_name(name: str) -> str:
    printable = "".join(char if char.isprintable() else " " for char in _INVISIBLE.sub("", name))
    return one_line(_NOT_IN_NAMES.sub(" ", printable))[:_NAME_LENGTH].strip() or "某人"


def quoted(text: str, limit: int = 240) -> str:
    """On one line, between quotation marks that it cannot close."""
    inner = shorten(one_line(as_data(text)), limit).replace("「", "『").replace("」", "』")
    return f"「{inner}」"
