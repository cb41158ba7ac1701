"""Sticky, cooldown and delay. They count a chat's messages, not its turns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from persona.character.lore.library import Library, Ranked
from persona.core.chat import Message
from persona.store.states import State


class StoredTimers(State):
    key = "lore_timers"

    length: int = 0
    """How many messages the chat has had, up to the last one counted."""
    last_id: str = ""
    last_at: datetime | None = None
    fired_at: dict[str, int] = {}

    def counted_after(self, messages: Sequence[Message]) -> int | None:
        """How many of them are new, unless the last one counted has left the history."""
        ids = (message.id for message in reversed(messages))
        return next((count for count, each in enumerate(ids) if each == self.last_id), None)


@dataclass(frozen=True)
class Timers:
    length: int
    fired_at: Mapping[str, int] = field(default_factory=dict)
    """The chat's length when each timer was started."""

    def is_sticky(self, ranked: Ranked) -> bool:
        return self._is_within(ranked, ranked.entry.sticky)

    def is_running(self, ranked: Ranked) -> bool:
        """The cooldown begins where sticky ends."""
        return self._is_within(ranked, ranked.entry.sticky + ranked.entry.cooldown)

    def after(self, fired: Iterable[Ranked], library: Library) -> dict[str, int]:
        """A running timer is not extended, and one that has ended or lost its entry is dropped."""
        running = {
            name: start
            for name, start in self.fired_at.items()
            if name in library.timed and self.is_running(library.timed[name])
        }
        return {each.timer: self.length for each in fired if each.timer} | running

    def _is_within(self, ranked: Ranked, messages: int) -> bool:
        start = self.fired_at.get(ranked.timer)
        return start is not None and self.length < start + messages
