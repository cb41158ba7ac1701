"""Whether a memory that was found is worth bringing up."""

import math
from collections.abc import Callable
from typing import NamedTuple

from persona.mind.memory.query import Sentence

_SHARE_OF_QUESTION = 0.45
_SHARE_OF_STATEMENT = 0.25
_PLENTY = 1.5


class Entry(NamedTuple):
    """A memory as the index holds it."""

    terms: str
    """With a space at each end, so that `in` finds whole terms."""
    weight: float
    brevity: float
    own: bool

    def has(self, term: str) -> bool:
        return f" {term} " in self.terms


class Judge:
    """Whether a memory bears on a sentence, by how telling their shared words are in Chinese.

    IDF would not do: it knows nothing in a store of one, and finds 在吗 rare in any.
    """

    def __init__(
        self, size: int, count: Callable[[str], int], sentence: Sentence, context: list[Sentence]
    ) -> None:
        self._size, self._count, self._sentence = size, count, sentence
        self._referents = context if sentence.points_back and sentence.asks else []
        self._wanted = sum(clue.telling for clue in sentence.clues.values())
        # The more memories there are, the likelier one shares a word by chance.
        self._enough = 0.5 + 0.07 * min(3.0, math.log10(size))

    def fits(self, memory: Entry) -> bool:
        sentence = self._sentence
        found = self._evidence(sentence, memory)
        if found >= _PLENTY:
            return True
        if found >= max(self._enough, self._wanted * _SHARE_OF_STATEMENT):
            return True
        if not sentence.asks or found < self._wanted * _SHARE_OF_QUESTION:
            return False
        # A plain question such as 多大了 needs little, once it is clear whom it is about.
        if any(self._evidence(line, memory) >= self._enough for line in self._referents):
            return True
        about_it = sentence.of_listener if memory.own else sentence.of_speaker
        return found > 0 and about_it

    def _evidence(self, sentence: Sentence, memory: Entry) -> float:
        total = 0.5 * any(self._shares(memory, name) for name in sentence.names)
        for word, clue in sentence.clues.items():
            forms = {word: clue.telling, **clue.parts}
            total += max((forms[form] for form in forms if self._shares(memory, form)), default=0)
        return total

    def _shares(self, memory: Entry, term: str) -> bool:
        """What is in most memories, such as the name of the chat's one person, is no clue."""
        return memory.has(term) and self._count(term) <= max(5, self._size // 2)
