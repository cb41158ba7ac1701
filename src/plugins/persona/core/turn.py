"""A turn as the faculties see it, and what they hand back."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from persona.core.chat import Chat, Message, Person


class Scene(StrEnum):
    """The situation that the character is in, named as in PERSONA.md."""

    PRIVATE = "私聊"
    GROUP = "群聊"
    UNPROMPTED = "主动搭话"
    POKED = "被戳一戳"


@dataclass(frozen=True)
class Brief:
    """What one faculty wants of a turn."""

    notes: tuple[str, ...] = ()
    max_sentences: int | None = None
    no_rewrite: bool = False
    no_early_bubble: bool = False


@dataclass(frozen=True)
class Turn:
    chat: Chat
    scene: Scene
    at: datetime
    new: tuple[Message, ...]
    """The messages to answer."""
    history: tuple[Message, ...]
    briefs: tuple[Brief, ...] = ()
    """What the faculties have said so far, in their order."""

    @property
    def speaker(self) -> Person:
        return self.new[-1].speaker

    @property
    def max_sentences(self) -> int | None:
        return min((b.max_sentences for b in self.briefs if b.max_sentences), default=None)


class Marker(NamedTuple):
    """`[[name:argument]]`, as the model wrote it beside its words."""

    name: str
    argument: str = ""


@dataclass(frozen=True)
class Reply:
    """What came of a turn: the messages that went out, and the accepted draft's markers."""

    sent: tuple[Message, ...] = ()
    markers: tuple[Marker, ...] = ()


class Faculty:
    """One part of the mind. It overrides the steps that it has something to do in."""

    markers: Mapping[str, str] = {}
    """The markers that it understands, each with the line that teaches it to the model."""

    async def brief(self, turn: Turn) -> Brief:
        """Before the model is asked."""
        return Brief()

    async def absorb(self, turn: Turn, reply: Reply) -> None:
        """After the reply went out."""
