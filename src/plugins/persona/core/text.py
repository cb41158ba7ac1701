"""Small helpers for Chinese text."""

import re

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
"""The Chinese characters, as the inside of a character class."""

_HAN = re.compile(f"[{HAN}]")


def has_han(text: str) -> bool:
    return _HAN.search(text) is not None


def visible_length(text: str) -> int:
    """Characters, white space left out."""
    return sum(map(len, text.split()))


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
