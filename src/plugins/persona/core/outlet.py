"""Where bubbles go. QQ and the terminal each implement it, so both run the same turn."""

from dataclasses import dataclass, field
from typing import Protocol

from persona.core.chat import Chat, Person


@dataclass(frozen=True)
class Sticker:
    meaning: str
    name: str
    """Its path in the stickers folder."""
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class Bubble:
    """One outgoing message: plain text with people mentioned in it, or a sticker."""

    parts: tuple[str | Person, ...]
    quotes: str | None = None
    """The platform's id of the message that it replies to."""
    sticker: Sticker | None = None

    @property
    def text(self) -> str:
        if self.sticker:
            return f"[[表情:{self.sticker.meaning}]]"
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

    @property
    def ready(self) -> bool:
        """A send could succeed right now."""

    async def poke(self, chat: Chat, person: Person) -> bool:
        """Whether it could be done."""
        return False

    async def answer_request(self, kind: str, ticket: str, accept: bool) -> None:
        """Accept or refuse a `friend` request or a `group` invitation, or raise `SendError`."""
        raise SendError("这里没有 QQ")

    async def set_avatar(self, picture: bytes) -> None:
        """Make it the account's picture, or raise `SendError`."""

    async def tell_operators(self, text: str) -> None:
        """Reach the people who run the bot, out of the chats' sight. Never raises."""
