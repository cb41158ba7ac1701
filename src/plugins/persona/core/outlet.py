"""Where bubbles go. QQ and the terminal each implement it, so both run the same turn."""

from dataclasses import dataclass
from typing import Protocol

from persona.core.chat import Chat, Person


@dataclass(frozen=True)
class Bubble:
    """One outgoing message: plain text, with people mentioned in it."""

    parts: tuple[str | Person, ...]
    quotes: str | None = None
    """The platform's id of the message that it replies to."""

    @property
    def text(self) -> str:
        pieces = (part if isinstance(part, str) else f"@{part.name} " for part in self.parts)
        return "".join(pieces).strip()


class SendError(Exception):
    """A bubble was not delivered."""


class SendUnconfirmed(SendError):
    """No receipt came. The bubble may well have arrived, so it must not be sent again."""


class Outlet(Protocol):
    @property
    def account(self) -> Person:
        """The account that the character speaks through. Its name may be unknown."""

    async def send(self, chat: Chat, bubble: Bubble) -> str | None:
        """Deliver a bubble and return the platform's id for it, or raise `SendError`."""

    async def tell_operators(self, text: str) -> None:
        """Reach the people who run the bot, out of the chats' sight. Never raises."""
