"""How a turn explains itself. It refers to messages by id and holds no text of anyone's."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from persona.core.chat import Chat, new_id
from persona.core.turn import Scene


class Reason(StrEnum):
    """Why the character took a turn, or did not."""

    PRIVATE = "private"
    MENTIONED = "mentioned"
    QUOTED = "quoted"
    NOT_ADDRESSED = "not_addressed"
    NOT_ALLOWED = "not_allowed"
    OTHER_PLUGIN = "other_plugin"


class Outcome(StrEnum):
    SPOKE = "spoke"
    QUIET = "quiet"
    """Decided without the model."""
    CHOSE_SILENCE = "chose_silence"
    NOTHING_TO_SEND = "nothing_to_send"
    MODEL_FAILED = "model_failed"
    SEND_FAILED = "send_failed"
    CANCELLED = "cancelled"
    CRASHED = "crashed"


@dataclass
class Call:
    """One request to a model."""

    model: str
    rewrite: bool = False
    streamed: bool = False
    """Its bubbles could go out before it ended."""
    seconds: float = 0
    fault: str | None = None
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    findings: list[str] = field(default_factory=list)
    """The codes of the lint's blocks."""
    hints: list[str] = field(default_factory=list)


@dataclass
class Trace:
    chat: Chat
    at: datetime
    scene: Scene
    reason: Reason
    new: list[str]
    history: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    outcome: Outcome = Outcome.CANCELLED
    persona_source: str = ""
    calls: list[Call] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    """The kinds of change that shaping made."""
    markers: list[str] = field(default_factory=list)
    """Their names, never their arguments."""
    first_bubble_seconds: float | None = None
    id: str = field(default_factory=new_id)
