r"""A kind of talk, and the notation for its phrases.

Each line is one regular expression over folded text (simplified, lower case, full-width
punctuation, 你 for 您); a line that starts with `|` continues the one above, and `#` starts a
comment. Chinese has no spaces, so `\b` is the edge of a clause, and `^` starts a bubble.
Two signs are added:

    ~    up to 8 characters of the same clause
    …    up to 20 characters of the same sentence

Keep every repetition bounded, which keeps matching linear. A line that starts with plain
characters, or a choice of them, is much the quickest to search for.
"""

import re
from typing import NamedTuple


class Kind(NamedTuple):
    code: str
    tells: str
    """Phrases that give the kind away on their own."""
    cues: str = ""
    """Phrases that people use too. They count only with another cue, of any kind, close by."""


def compile_phrases(lines: str) -> list[re.Pattern[str]]:
    sources: list[str] = []
    for line in lines.splitlines():
        source = line.partition("#")[0].strip()
        if source.startswith("|"):
            sources[-1] += source
        elif source:
            sources.append(source)
    return [re.compile(_expand(source), re.MULTILINE) for source in sources]


def _expand(source: str) -> str:
    source = re.sub(r"\((?!\?)", "(?:", source)  # Groups that capture are slower.
    return source.replace("~", r"[\w、]{0,8}?").replace("…", r"[^。！？\n]{0,20}?")
