"""Finding words and headings that can be typed in many ways."""

import re
from collections.abc import Mapping

from persona.core.folding import fold
from persona.core.lazy import lazy_pattern

_LONGEST_TITLE = 60
_NUMBERING = lazy_pattern(r"^\W*(?:第?[一二三四五六七八九十\d]+(?:部分|[章节]|\W)|[ivx]+\W)")
_REMARK = lazy_pattern(r"(?<=\w)\s*(?:\(.*|--.*|—.*| - .*)")
_NOT_A_LETTER = lazy_pattern(r"[\W\d_]")
_LATIN = lazy_pattern("[a-z]")


def any_of(alternatives: str) -> re.Pattern[str]:
    """A pattern that is laid out with spaces and line breaks, for a long list of words."""
    return lazy_pattern(alternatives, re.VERBOSE)


def spellings(names: Mapping[str, str]) -> dict[str, str]:
    """A look-up table from each name, and its other spellings parted by spaces, to the name."""
    return {word: name for name, others in names.items() for word in (name, *others.split())}


def section_named(title: str, sections: Mapping[str, str]) -> str | None:
    """The section that a heading means, whatever numbers, emoji and remarks decorate it."""
    if len(title) > _LONGEST_TITLE:
        return None
    bare = _NOT_A_LETTER.sub("", _REMARK.sub("", _NUMBERING.sub("", fold(title))))
    return sections.get(bare) or sections.get(_LATIN.sub("", bare))
