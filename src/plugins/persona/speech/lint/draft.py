"""A reply made ready for matching: one spelling, with mere mentions blanked out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from persona.speech.lint.spelling import fold

BLANK = "_"
"""Covers exempt text. It is a word character, so a blank does not start a new clause."""

_ZERO_WIDTH = re.compile("[\u200b\u200c\u2060\ufeff]")

# An open fence runs to the end, because a streamed reply is checked before its code is complete.
_VERBATIM = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`|https?://[!-~]+", re.DOTALL)

# Each body stops at the next opening mark, which keeps a run of unclosed quotes linear.
_QUOTED = re.compile(
    r"""“[^“”]*” | 「[^「」]*」 | 『[^『』]*』 | ‘[^‘’\n]*’ | 《[^《》\n]*》 | "[^"\n]*"
    | (?<![a-z0-9])'[^'\n]*'(?![a-z0-9])""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Draft:
    """Three views of one reply. They have the same length, so a span means the same in each."""

    written: str
    prose: str
    """Folded, with code and links blanked."""
    own_words: str
    """The prose, with quotations and the operator's exempt phrases blanked too."""

    @classmethod
    def of(cls, text: str, exempt: Sequence[str] = ()) -> "Draft":
        """`exempt` holds folded phrases, longest first."""
        written = "\n".join(_ZERO_WIDTH.sub("", text).strip().splitlines())
        prose = fold(_VERBATIM.sub(_blank, written))
        own_words = prose
        for phrase in exempt:
            own_words = own_words.replace(phrase, BLANK * len(phrase))
        return cls(written, prose, _QUOTED.sub(_blank, own_words))

    def as_written(self, match: re.Match[str]) -> str:
        return self.written[match.start() : match.end()]


def _blank(match: re.Match[str]) -> str:
    return BLANK * len(match[0])
