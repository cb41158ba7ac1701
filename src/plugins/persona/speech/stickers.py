"""Choosing a sticker for a meaning."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from random import Random

from persona.core.errors import FileError
from persona.core.home import Home
from persona.core.outlet import Sticker
from persona.speech.sticker_files import StickerFiles, readable
from persona.speech.sticker_words import feeling_of, is_denied, is_part_of, words_in

MAX_MEANINGS = 30
_LONGEST_MEANING = 8
_MAX_TRIES = 20  # damaged files in one pick


class Stickers:
    def __init__(self, home: Home, folder: Path, rng: Random) -> None:
        self._files = StickerFiles(home, folder)
        self._rng = rng
        self._names: frozenset[str] = frozenset()
        self._words: dict[str, tuple[str, ...]] = {}
        self._by_word: dict[str, list[str]] = {}
        self._meanings: list[str] = []

    def meanings(self) -> list[str]:
        """Short names for the prompt, one for each feeling. They change only with the files."""
        self._refresh()
        return list(self._meanings)

    def pick(self, meaning: str, recent: Sequence[str]) -> Sticker | None:
        """The closest match that is not in `recent`, or else the one sent longest ago."""
        self._refresh()
        last_sent = {name: position for position, name in enumerate(recent)}
        matches = list(self._matches(words_in(meaning)))
        self._rng.shuffle(matches)
        matches.sort(key=lambda match: (last_sent.get(readable(match[2]), -1), match[0]))
        labels = {name: _label(word) for _, word, name in reversed(matches)}
        for name in list(dict.fromkeys(name for *_, name in matches))[:_MAX_TRIES]:
            if content := self._files.read(name):
                return Sticker(labels[name], readable(name), content)
        return None

    def _matches(self, wanted: Sequence[str]) -> Iterator[tuple[int, str, str]]:
        """The distance, the word that matched and the file."""
        if not wanted:
            return
        # The first feeling named decides: 猫猫 难过 must not find a happy cat.
        asked = next(filter(_is_telling, wanted), wanted[0])
        feeling = feeling_of(asked)
        for word, names in self._by_word.items():
            if asked in (word, _label(word)):
                distance = 0
            elif feeling and feeling == feeling_of(word):
                distance = 1
            elif is_part_of(asked, word) or (not feeling and is_part_of(word, asked)):
                distance = 2
            else:
                continue
            yield from ((distance, word, name) for name in names)

    def _refresh(self) -> None:
        names = self._files.names()
        if names is self._names:
            return
        self._names = names
        self._words = {name: self._words.get(name) or meanings_in(name) for name in sorted(names)}
        self._by_word = {}
        for name, words in self._words.items():
            for word in words:
                self._by_word.setdefault(word, []).append(name)
        mains = (next(filter(_is_telling, w), w[0]) for w in self._words.values() if w)
        self._meanings = _shortlist(Counter(map(_label, mains)))


def add_starter_stickers(folder: Path) -> None:
    """Only where there is no such folder, so what the operator has deleted stays deleted."""
    try:
        folder.mkdir(parents=True)
        for source in (files("persona.speech") / "starter_stickers").iterdir():
            name = feeling_of(source.name.removesuffix(".png"))  # ASCII survives any installer
            (folder / f"{name}.png").write_bytes(source.read_bytes())
    except FileExistsError:
        return
    except OSError as error:
        raise FileError(
            f"写不了 {folder.name}（{error.strerror}）", "检查磁盘空间和文件夹的权限"
        ) from error


def meanings_in(name: str) -> tuple[str, ...]:
    """Its own words, then its folders', up to the first that names a feeling."""
    *folders, file_name = readable(name).split("/")
    words: list[str] = []
    for part in (file_name.rpartition(".")[0] or file_name, *reversed(folders)):
        is_decided = any(map(_is_telling, words))
        words += (word for word in words_in(part) if not (is_decided and _is_telling(word)))
    return tuple(dict.fromkeys(words))


def _is_telling(word: str) -> bool:
    return feeling_of(word) is not None or is_denied(word)


def _label(word: str) -> str:
    return word if len(word) <= _LONGEST_MEANING else feeling_of(word) or word[:_LONGEST_MEANING]


def _shortlist(counts: Counter[str]) -> list[str]:
    """Known feelings first, then the names that most files share."""
    groups: dict[str, list[str]] = {}
    for label in sorted(counts):
        groups.setdefault(feeling_of(label) or label, []).append(label)
    ranked = sorted(groups, key=lambda g: (not feeling_of(g), -sum(counts[x] for x in groups[g])))
    return sorted(
        groups[group][0] if len(groups[group]) == 1 else group for group in ranked[:MAX_MEANINGS]
    )
