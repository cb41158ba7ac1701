"""Where the character stands in one chat: its switches, and what keeps it from speaking there."""

from datetime import date, datetime, timedelta

from pydantic import BaseModel

from persona.core.chat import Chat
from persona.core.errors import StoreError
from persona.core.settings import Span
from persona.core.trace import Reason
from persona.store.states import State, States


class Tally(BaseModel):
    """How often something has happened today, and when it last did."""

    day: date | None = None
    count: int = 0
    last: datetime | None = None

    def holds_back(self, local: datetime, gap: timedelta, cap: int) -> Reason | None:
        if (self.count if self.day == local.date() else 0) >= cap:
            return Reason.DAILY_CAP
        return Reason.COOLING_DOWN if self.last and abs(local - self.last) < gap else None

    def add(self, local: datetime) -> None:
        self.count = self.count + 1 if self.day == local.date() else 1
        self.day, self.last = local.date(), local


class Standing(State):
    key = "standing"

    account: str = ""
    """The one that last heard this chat, and so can speak first in it."""
    interjects: bool = False
    greets: set[Reason] = set()
    """The occasions on which it may speak first."""
    quiet_hours: Span | None = None
    daily_tokens: int | None = None

    quiet_until: datetime | None = None
    """By command: it says nothing at all."""
    hushed_until: datetime | None = None
    """By somebody's words: it says nothing unasked."""
    muted_until: datetime | None = None
    all_muted_at: datetime | None = None
    all_muted_until: datetime | None = None

    pokes: Tally = Tally()
    interjections: Tally = Tally()
    ignored_interjections: int = 0
    unanswered_greeting_at: datetime | None = None
    addressed_at: datetime | None = None
    owed: tuple[str, ...] = ()
    """The ids of messages that came while it slept."""

    def is_muted(self, now: datetime) -> bool:
        return _is_ahead(self.muted_until, now) or _is_ahead(self.all_muted_until, now)

    def is_quiet(self, now: datetime) -> bool:
        return _is_ahead(self.quiet_until, now)

    def is_hushed(self, now: datetime) -> bool:
        return _is_ahead(self.hushed_until, now)


class _Unread(Standing):
    """Stands in while the database cannot be read, and so must not replace what is in it."""


class Standings:
    def __init__(self, states: States) -> None:
        self._states = states

    async def get(self, chat: Chat) -> Standing:
        try:
            return await self._states.get(Standing, chat)
        except StoreError:
            return _Unread()

    def put(self, chat: Chat, standing: Standing) -> None:
        if not isinstance(standing, _Unread):
            self._states.put(standing, chat)


def _is_ahead(moment: datetime | None, now: datetime) -> bool:
    return moment is not None and now < moment
