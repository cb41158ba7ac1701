"""The repeat guard: notices the character saying the same thing again in other words.

Two lines are compared by their gist: what is left once punctuation, particles and intensifiers
are gone and everyday synonyms have one spelling. A line repeats an earlier one when its gist adds
next to nothing. The same frame around a new subject does add something, however alike it looks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from persona.speech.lint.findings import REPEAT, Finding, found
from persona.speech.lint.spelling import fold


@dataclass(frozen=True)
class Exchange:
    asked: str
    """What the person said; empty when the character spoke unasked."""
    answered: str
    """The character's reply, one bubble a line."""


def find_repeat(text: str, asked: str, earlier: Sequence[Exchange]) -> Finding | None:
    """A block if `text`, the reply to `asked`, says again what an earlier reply said."""
    for exchange in reversed(earlier):
        if len(text) > 6 and fold(text) == fold(exchange.answered) and asked != exchange.asked:
            return found(REPEAT, text)
    return None
