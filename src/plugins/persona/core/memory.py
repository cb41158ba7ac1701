"""A memory, and how it fades."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from persona.core.chat import Chat, Person, new_id
from persona.core.trace import Explained

PART_LENGTH = 240
"""Of the gist, and of the details."""

_CLEAR, _FADED = 0.6, 0.25
_UNFORGETTABLE = 80
_SHORTEST_HALF_LIFE = timedelta(days=10)
_POINTS_TO_DOUBLE = 40


class Kind(Explained):
    FACT = "fact", "事实"
    PREFERENCE = "preference", "喜好"
    EVENT = "event", "经历"
    HABIT = "habit", "习惯"
    PROMISE = "promise", "约定"
    BOUNDARY = "boundary", "底线"
    CANON = "canon", "设定"
    SORE = "sore", "痛处"
    COMFORT = "comfort", "安慰"
    DAY = "day", "日子"
    CORRECTION = "correction", "更正"
    DIARY = "diary", "日记"
    THOUGHT = "thought", "念头"
    SUMMARY = "summary", "摘要"
    THREAD = "thread", "未完"


WORKING = frozenset({Kind.SUMMARY, Kind.THREAD})
"""These belong to the conversation. They are not searched, and a reset clears them."""
LASTING = frozenset(Kind) - WORKING - {Kind.THOUGHT}


class Clarity(Explained):
    CLEAR = "clear", "清楚"
    FADED = "faded", "只记得大概"
    FUZZY = "fuzzy", "模糊"


@dataclass(frozen=True)
class Memory:
    chat: Chat | None
    """None for canon, which every chat sees."""
    kind: Kind
    gist: str
    at: datetime
    recalled_at: datetime
    details: str = ""
    about: Person | None = None
    teller: str = ""
    """The number of whoever said it."""
    involves: frozenset[str] = frozenset()
    """Everyone whom it tells of. Erasing any of them erases it."""
    source: str = "operator"
    """`chat`, `sleep`, `operator` or `import`."""
    origin: str = ""
    """The ids of the messages that it came from, or a mark such as a chapter's."""
    salience: int = 40
    strength: int = 40
    recalls: int = 0
    superseded: bool = False
    id: str = field(default_factory=new_id)

    @property
    def text(self) -> str:
        """A text that was too long for the gist goes on in the details, and is whole again here."""
        is_one_text = not self.details or len(self.gist) == PART_LENGTH
        return self.gist + ("" if is_one_text else "｜") + self.details

    @property
    def never_fades(self) -> bool:
        is_binding = self.kind in (Kind.PROMISE, Kind.BOUNDARY, Kind.CANON)
        return is_binding or self.chat is None or self.salience >= _UNFORGETTABLE

    def retrievability(self, now: datetime) -> float:
        """From 1 towards 0, quickly at first and ever more slowly, as people forget."""
        if self.never_fades:
            return 1.0
        firmness = 2 ** ((self.strength + self.salience) / _POINTS_TO_DOUBLE)
        half_life = _SHORTEST_HALF_LIFE * firmness * (1 + 0.3 * math.log1p(self.recalls))
        return 1 / (1 + max((now - self.recalled_at) / half_life, 0))

    def clarity(self, now: datetime) -> Clarity:
        level = self.retrievability(now)
        return (
            Clarity.CLEAR
            if level >= _CLEAR
            else Clarity.FADED
            if level >= _FADED
            else Clarity.FUZZY
        )
