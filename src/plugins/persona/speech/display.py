"""A model's raw reply as an operator may see it: all of it but what it thought."""

import re

from persona.core.text import shorten, storable
from persona.core.turn import Marker
from persona.speech.markers import take_markers
from persona.speech.reasoning import without_reasoning

THOUGHT = "心想"

_LONGEST = 4000
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"  # stand in for brackets, which a second pass would take out
_THOUGHT_START = re.compile(rf"[\[【［〔]\s*+{THOUGHT}")
_CLOSING = re.compile(r"[\]】］〕]")


def without_thoughts(raw: str) -> str:
    """Markers stay, in their usual spelling. Reasoning, thoughts and broken markers go."""
    text = without_reasoning(storable(raw).replace(_OPEN, "").replace(_CLOSE, ""))
    for start in _THOUGHT_START.finditer(text):
        if not _CLOSING.search(text, start.end()):  # never closed, so all the rest may be thought
            text = text[: start.start()].rstrip("[【［〔")
            break
    lines = (take_markers(line, _shown) for line in take_markers(text, _shown).split("\n"))
    shown = "\n".join(line for line in lines if line.strip())
    return shorten(shown.replace(_OPEN, "[[").replace(_CLOSE, "]]"), _LONGEST)


def _shown(marker: Marker) -> str:
    if THOUGHT in marker.name + marker.argument:
        return ""
    colon = ":" if marker.argument and marker.name != "@" else ""
    return f"{_OPEN}{marker.name}{colon}{marker.argument}{_CLOSE}"
