"""Whether a key is in a text."""

import string
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, lru_cache

import regex

from persona.character.lore.clues import clues
from persona.character.lore.javascript import Source, as_source, compile_source
from persona.character.lore.macros import expand_macros, has_macros
from persona.character.lore.model import Entry
from persona.core.log import logger

PATTERN_SECONDS = 0.02
ALL_PATTERNS_SECONDS = 0.25
_REST = timedelta(hours=1)
_WORD_CHARACTERS = frozenset(string.ascii_letters + string.digits + "_")

_compile_cached = lru_cache(maxsize=256)(compile_source)


@dataclass(slots=True)
class Key:
    written: str
    source: Source | None
    pattern: "regex.Pattern[str] | None"
    varies: bool
    """It has macros, so it is known only once a turn has begun."""
    rests_until: datetime | None = None
    """Set when its pattern times out, so that it does not cost that time in every turn."""

    @classmethod
    def parse(cls, written: str) -> "Key":
        source, varies = as_source(written), has_macros(written)
        return cls(written, source, compile_source(source) if source else None, varies)

    def clues(self) -> frozenset[str]:
        """It can match only a text that holds one of these. Empty if they are not known."""
        if self.varies:
            return frozenset()
        return (
            clues(self.source)
            if self.source and self.pattern
            else frozenset([self.written.lower()])
        )


class Text:
    def __init__(self, written: str) -> None:
        self.written = written

    @cached_property
    def lowered(self) -> str:
        return self.written.lower()


class Matcher:
    """Looks for keys during one turn."""

    def __init__(self, char: str, user: str, expand: Callable[[str], str], now: datetime) -> None:
        self._names = (char, user)
        self._expand = expand
        self._now = now
        self._seconds_left = ALL_PATTERNS_SECONDS

    def finds(self, key: Key, entry: Entry, text: Text) -> bool:
        pattern = key.pattern
        if key.varies and key.source:
            # A nickname is text, whatever it would mean in a pattern.
            char, user = map(regex.escape, self._names)
            body = expand_macros(key.source.body, char, user)
            pattern = _compile_cached(replace(key.source, body=body))
        if pattern:
            return self._search(key, pattern, entry, text.written)
        word = self._expand(key.written).strip() if key.varies else key.written
        if entry.case_sensitive:
            return _contains(text.written, word, whole=entry.whole_words)
        return _contains(text.lowered, word.lower(), whole=entry.whole_words)

    def is_held_back(self, key: Key) -> bool:
        is_resting = key.rests_until is not None and self._now < key.rests_until
        return is_resting or (self._seconds_left <= 0 and key.source is not None)

    def _search(self, key: Key, pattern: "regex.Pattern[str]", entry: Entry, text: str) -> bool:
        if self.is_held_back(key):
            return False
        started = time.perf_counter()
        try:
            return pattern.search(text, timeout=PATTERN_SECONDS, concurrent=False) is not None
        except (TimeoutError, MemoryError):
            if key.rests_until is None:
                logger.warning(
                    "{} 里「{}」的正则太慢，先停用一小时。请把它改简单些", entry.book, entry.title
                )
            key.rests_until = self._now + _REST
            return False
        finally:
            self._seconds_left -= time.perf_counter() - started


def _contains(text: str, word: str, *, whole: bool) -> bool:
    if not word or (start := text.find(word)) < 0:
        return False
    if not whole or len(word.split()) > 1:
        return True
    while start >= 0:
        end = start + len(word)
        if _WORD_CHARACTERS.isdisjoint(text[max(start - 1, 0) : start] + text[end : end + 1]):
            return True
        start = text.find(word, start + 1)
    return False
