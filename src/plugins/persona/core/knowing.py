"""How a character came to know what a story tells. It is kept in a memory's `origin`."""

from persona.core.memory import Memory
from persona.core.trace import Explained

STORY = "story"
"""The `source` of such a memory."""


class Knowing(Explained):
    DID = "did", "亲身经历"
    SAW = "saw", "亲眼看到"
    TOLD = "told", "听人说的"
    LATER = "later", "事后得知"
    NONE = "none", "世界设定"
    SAID = "said", "自己的台词"

    @classmethod
    def read(cls, word: object) -> "Knowing":
        """Whatever is not plainly one of the levels is none."""
        return next((each for each in cls if each.value == str(word).strip().lower()), cls.NONE)


def story_origin(book: str, chapter: str, knowing: Knowing) -> str:
    return f"{book_prefix(book)}{chapter}#{knowing.value}"


def book_prefix(book: str) -> str:
    return f"《{book}》"


def knowing_of(memory: Memory) -> Knowing | None:
    """None for a memory that is not from a story."""
    return Knowing.read(memory.origin.rpartition("#")[2]) if memory.source == STORY else None
