"""One spelling for matching: simplified, lower case, with Chinese punctuation."""

from string import ascii_lowercase, ascii_uppercase

from persona.core.folding import simplified


def _table() -> dict[int, str]:
    table = {}
    wide_offset = ord("Ａ") - ord("A")
    for lower, upper in zip(ascii_lowercase, ascii_uppercase, strict=True):
        for code in (ord(upper), ord(upper) + wide_offset, ord(lower) + wide_offset):
            table[code] = lower
    table.update({ord(digit) + wide_offset: digit for digit in "0123456789"})
    table.update({ord(mark): chr(ord(mark) + wide_offset) for mark in ",?!:;()"})
    return table


_FOLDED = _table()


def fold(text: str) -> str:
    """The text in the one spelling, character for character."""
    return simplified(text).translate(_FOLDED)
