"""jieba's dictionary and its way of cutting words, in a fraction of its memory.

jieba keeps every word and every prefix as a Python object. Here all the words that begin with one
character are a single string, which `str.find` searches. Nothing is pruned or written to disk.
"""

import math
import threading
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from persona.core.errors import FileError
from persona.mind.memory.vocabulary import CHAT_WORDS

_WORDS_COUNTED = 60_000_000
_COUNT_OF_CHAT_WORD = 3000
_UNKNOWN = math.log(_WORDS_COUNTED)

_loading = threading.Lock()
_by_initial: dict[str, str] = {}


def load() -> dict[str, str]:
    """Entries of the form `\\n<word> <count> <part of speech>`, by their first character."""
    with _loading:
        if not _by_initial:
            _by_initial.update(_read())
    return _by_initial


def _read() -> dict[str, str]:
    spec = find_spec("jieba")
    if spec is None or spec.origin is None:
        raise FileError("找不到 jieba 的词典", "运行 pip install jieba")
    entries: dict[str, str] = {}
    with Path(spec.origin).with_name("dict.txt").open(encoding="utf-8") as lines:
        for initial, group in groupby(lines, key=lambda line: line[0]):
            entries[initial] = entries.get(initial, "\n") + "".join(group)
    # The dictionary was counted on news, where the words of chat are rare or missing.
    for word in CHAT_WORDS:
        if _count(entries, word) < _COUNT_OF_CHAT_WORD:
            entries[word[0]] = f"\n{word} {_COUNT_OF_CHAT_WORD} n" + entries.get(word[0], "\n")
    return entries


def _entry(entries: dict[str, str], word: str) -> list[str]:
    known = entries.get(word[0], "")
    start = known.find(f"\n{word} ")
    return known[start : known.find("\n", start + 1)].split() if start >= 0 else []


def _count(entries: dict[str, str], word: str) -> int:
    entry = _entry(entries, word)
    return int(entry[1]) if entry else 0


def rarity(word: str) -> float:
    """How surprising a word is in Chinese at large: about 5 for 的, 11 for 花生, at most 18."""
    return _UNKNOWN - math.log(_count(load(), word) or 1)


def part_of_speech(word: str) -> str:
    """jieba's tag, such as `n`, `ns` or `v`; empty for a word that it lacks."""
    entry = _entry(load(), word)
    return entry[-1] if entry else ""


def cut(run: str) -> list[str]:
    """The likeliest words of a run of Chinese characters."""
    entries = load()
    best = [(0.0, 0)] * (len(run) + 1)
    for start in reversed(range(len(run))):
        best[start] = min(
            (_UNKNOWN - math.log(count or 1) + best[end][0], end)
            for end, count in _words_at(entries, run, start)
        )
    words, start = [], 0
    while start < len(run):
        words.append(run[start : best[start][1]])
        start = best[start][1]
    return words


def _words_at(entries: dict[str, str], run: str, start: int) -> Iterator[tuple[int, int]]:
    yield start + 1, _count(entries, run[start])
    known = entries.get(run[start], "")
    for end in range(start + 2, len(run) + 1):
        if "\n" + run[start:end] not in known:
            return
        if count := _count(entries, run[start:end]):
            yield end, count
