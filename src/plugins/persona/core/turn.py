"""A turn as the faculties see it, and what they hand back."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple, TypeVar

from persona.core.chat import Chat, Message, Person

_SignalT = TypeVar("_SignalT")


class Scene(StrEnum):
    """The situation that the character is in, named as in PERSONA.md."""

    PRIVATE = "私聊"
    GROUP = "群聊"
    UNPROMPTED = "主动搭话"
    POKED = "被戳一戳"

    @classmethod
    def usual_in(cls, chat: Chat) -> "Scene":
        return cls.GROUP if chat.is_group else cls.PRIVATE


@dataclass(frozen=True)
class Portrait:
    """What the character's files say about it, for faculties, which may not read them."""

    names: tuple[str, ...] = ()
    locale: str = "zh-CN"
    identity: tuple[str, ...] = ()
    """The lines of 身份, such as `性别：女`."""
    background: tuple[str, ...] = ()
    personality: tuple[str, ...] = ()
    """Each enabled trait as one line."""
    guidance: Mapping[str, tuple[str, ...]] | None = None
    """Its own lines for a mode such as 深夜, by the mode's name."""
    relic: str = ""
    """What real thing it is a reconstruction of, such as `human` or `pet`. Empty for most."""

    @property
    def is_narrated(self) -> bool:
        """It has no voice, so its replies describe it."""
        return self.relic in ("pet", "place", "moment")


class Passage(NamedTuple):
    """Text of the operator's that has a place of its own in the prompt."""

    text: str
    place: Literal["before_character", "after_character", "before_style", "after_style", "depth"]
    depth: int = 0
    """How many messages come after it, if it stands among them. At 0 it follows the newest."""
    role: Literal["system", "user", "assistant"] = "system"


@dataclass(frozen=True)
class Brief:
    """What one faculty wants of a turn."""

    notes: tuple[str, ...] = ()
    """For the end of the prompt. They are dropped, whole, if the notes outgrow their budget."""
    recap: str = ""
    """What came before the history. It stands ahead of it, so it should seldom change."""
    passages: tuple[Passage, ...] = ()
    max_sentences: int | None = None
    no_sticker: bool = False
    no_rewrite: bool = False
    no_early_bubble: bool = False
    say_first: tuple[str, ...] = ()
    """Lines that the engine sends ahead of the reply's first bubble."""
    say_always: tuple[str, ...] = ()
    """Lines that the engine sends last, even if no model answers."""
    say_if_silent: str = ""
    """A line that the engine sends if nothing else goes out."""
    recalled: tuple[str, ...] = ()
    """The ids of the memories in `notes`."""
    labels: tuple[str, ...] = ()
    """For the trace: what the faculty made of the turn, in words that quote nobody."""
    signal: object = None
    """For later faculties, and for this one's own `absorb`. They find it by its type."""


@dataclass(frozen=True)
class Turn:
    chat: Chat
    scene: Scene
    at: datetime
    new: tuple[Message, ...]
    """The messages to answer, all from one person. There are none when it speaks first."""
    history: tuple[Message, ...]
    speaker: Person | None = None
    """Whom it answers or turns to. Nobody, when it greets a whole group."""
    portrait: Portrait = Portrait()
    occasion: str = ""
    """Why it has the floor, as a note for the model, where the messages do not show that."""
    briefs: tuple[Brief, ...] = ()
    """What the faculties have said so far, in their order."""
    recalled_then: tuple[str, ...] | None = None
    """Set when a turn is only put together for display: the memories that it had."""

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.new)

    @property
    def is_asked(self) -> bool:
        """Someone is waiting for an answer."""
        return any(message.addressed for message in self.new)

    @property
    def max_sentences(self) -> int | None:
        """A later faculty knows what the earlier ones asked for, so it has the last word."""
        return next((b.max_sentences for b in reversed(self.briefs) if b.max_sentences), None)

    def signal(self, kind: type[_SignalT]) -> _SignalT | None:
        return next((b.signal for b in self.briefs if isinstance(b.signal, kind)), None)


class Marker(NamedTuple):
    """`[[name:argument]]`, as the model wrote it beside its words."""

    name: str
    argument: str = ""


@dataclass(frozen=True)
class Reply:
    """A draft's words and markers. A faculty is shown only the markers that it understands."""

    text: str = ""
    """One bubble a line. In `absorb`, what really went out."""
    markers: tuple[Marker, ...] = ()


class Objection(NamedTuple):
    why: str
    """A sentence for the model, which gets one rewrite."""
    instead: str = ""
    """What the engine says in the draft's place if the rewrite is no better."""


class Faculty:
    """One part of the mind. It overrides the steps that it has something to do in."""

    markers: Mapping[str, str] = {}
    """The markers that it understands, each with the line that teaches it to the model."""
    promises = False
    """Its markers are absorbed before the reply goes out, which a `PersonaError` then stops."""

    def is_urgent(self, message: Message) -> bool:
        """Whether a message to the character must be answered although it rests or is limited."""
        return False

    async def brief(self, turn: Turn) -> Brief:
        """Before the model is asked. It changes nothing: a turn may be cancelled, or a preview."""
        return Brief()

    async def object_to(self, turn: Turn, draft: Reply) -> Objection | None:
        """Judge a whole draft. Without `no_early_bubble`, some of it may have gone out."""
        return None

    async def add_to(self, turn: Turn, draft: Reply) -> tuple[str, ...]:
        """Lines that the engine sends after the accepted draft, because of its markers."""
        return ()

    async def absorb(self, turn: Turn, reply: Reply) -> tuple[str, ...] | None:
        """After the reply went out. It may return more labels for the trace."""
        return None

    async def note_failure(self, turn: Turn, said: str) -> None:
        """In place of `absorb` when no model answered. `said` went out all the same."""

    async def sleep(self, chat: Chat, now: datetime) -> None:
        """Nightly, for each chat that it has talked in. Run twice, it must add nothing."""

    async def reset(self, chat: Chat) -> None:
        """The chat's conversation has been cleared. What is meant to last stays."""

    async def unsay(self, message: Message) -> None:
        """The message has been recalled."""
