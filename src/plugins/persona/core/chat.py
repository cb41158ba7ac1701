"""Chats and what is said in them, with nothing of the platform that carries them."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import Literal, NamedTuple

POKE = "[戳了戳你]"
"""The text of a message that is a poke."""


class Chat(NamedTuple):
    kind: Literal["group", "private"]
    number: str

    @classmethod
    def parse(cls, text: str) -> "Chat":
        """Read `group:123` or `private:456`."""
        kind, _, number = text.partition(":")
        if kind == "group" and number:
            return cls("group", number)
        if kind == "private" and number:
            return cls("private", number)
        raise ValueError(f"not a chat: {text!r}")

    @property
    def is_group(self) -> bool:
        return self.kind == "group"

    def __str__(self) -> str:
        return f"{self.kind}:{self.number}"


class Person(NamedTuple):
    """A person is their number. The name is only what they go by today, and anyone can take it."""

    number: str
    name: str


class Quote(NamedTuple):
    """The message that another one replies to. Only its id is sure to be known."""

    platform_id: str
    speaker: Person | None = None
    text: str = ""
    pictures: tuple[str, ...] = ()


class Rank(IntEnum):
    MEMBER = 0
    ADMIN = 1
    """The group's owner, or one of its admins."""
    OPERATOR = 2
    """A superuser of the bot."""


def new_id() -> str:
    """An id made here, so that nothing waits for the database to hand one out."""
    return secrets.token_hex(8)


@dataclass(slots=True)
class Message:
    chat: Chat
    speaker: Person
    text: str
    at: datetime
    own: bool = False
    """The character said it."""
    addressed: bool = False
    """It was said to the character."""
    withheld: bool = False
    """It stays out of prompts: a provider refused it, or the engine said it and not the model."""
    platform_id: str | None = None
    quote: Quote | None = None
    mentions: tuple[str, ...] = ()
    """The numbers that `text` holds as `@number`, until hearing puts names in their place."""
    pictures: tuple[str, ...] = ()
    """Their addresses, which expire and hold a key, and so are never stored."""
    rank: Rank = Rank.MEMBER
    answers: str | None = None
    """The number of the person whom the character said it to."""
    poke: bool = False
    late: bool = False
    """It was said long before it arrived."""
    id: str = field(default_factory=new_id)
