"""All of a character's books, indexed so that a turn looks only at entries that might fire."""

from collections.abc import Iterable
from dataclasses import dataclass

from persona.character.lore.keys import Key
from persona.character.lore.model import Book, Entry
from persona.character.model import Finding

_HEAD = 3


@dataclass(frozen=True, slots=True, eq=False)
class Ranked:
    """An entry, ready to be matched."""

    rank: int
    entry: Entry
    keys: tuple[Key, ...]
    secondary_keys: tuple[Key, ...]
    timer: str
    """The name of its timer, if it has one."""


class Library:
    def __init__(self, books: Iterable[Book] = (), findings: Iterable[Finding] = ()) -> None:
        self.books = tuple(books)
        self.findings = tuple(findings)
        """What went wrong in reading the files."""
        entries = sorted((e for book in self.books for e in book.entries), key=lambda e: -e.order)
        self.ranked = [_prepare(rank, entry) for rank, entry in enumerate(entries)]
        live = [each for each in self.ranked if each.entry.enabled]
        self.timed = {each.timer: each for each in live if each.timer}
        self.counts_messages = bool(self.timed) or any(each.entry.delay for each in live)
        self.recursion_levels = sorted({each.entry.recursion_level for each in live} - {0})
        self.deepest_scan = max((each.entry.scan_depth or 0 for each in live), default=0)
        self.unindexed: set[int] = set()
        """The ranks of the entries that every turn has to look at."""
        self._by_word: dict[str, list[int]] = {}
        self._lengths_by_head: dict[str, set[int]] = {}
        for each in live:
            self._index(each)
        self._head_sizes = set(map(len, self._lengths_by_head))

    def mentioned_in(self, text: str) -> set[int]:
        """The ranks of indexed entries that may have a primary key in `text`."""
        text, heads = text.lower(), self._lengths_by_head
        words = {
            text[start : start + length]
            for size in self._head_sizes
            for start in range(len(text) - size + 1)
            for length in heads.get(text[start : start + size], ())
        }
        return {rank for word in words for rank in self._by_word.get(word, ())}

    def _index(self, ranked: Ranked) -> None:
        entry, clues = ranked.entry, [key.clues() for key in ranked.keys]
        scans_more = entry.scans_description or entry.scans_personality or entry.scans_scenario
        if entry.needs_no_key or scans_more or not all(clues):
            self.unindexed.add(ranked.rank)
            return
        for word in set[str]().union(*clues):
            self._by_word.setdefault(word, []).append(ranked.rank)
            self._lengths_by_head.setdefault(word[:_HEAD], set()).add(len(word))


def _prepare(rank: int, entry: Entry) -> Ranked:
    secondary = entry.secondary_keys if entry.selective else ()
    timer = entry.fingerprint if entry.sticky or entry.cooldown else ""
    keys = tuple(map(Key.parse, entry.keys))
    return Ranked(rank, entry, keys, tuple(map(Key.parse, secondary)), timer)
