"""A turn that is waiting to be taken."""

from dataclasses import dataclass, field

from persona.core.chat import Message, Person
from persona.core.outlet import Outlet
from persona.core.trace import Outcome, Reason
from persona.core.turn import Scene


class Errand:
    """Whoever asked for a turn and has to keep track of it."""

    def started(self) -> None:
        """The model is about to be asked."""

    async def claim(self) -> bool:
        """The first bubble is about to go out, unless the answer is no."""
        return True

    def undelivered(self) -> None:
        """It was claimed, and surely did not arrive."""

    def left_to_say(self, said: str) -> str:
        """What the engine must add to what the model has said, if anything."""
        return ""


@dataclass(eq=False)
class Request:
    key: str
    """A chat has one request for each key. That of a person's messages is their number."""
    reason: Reason
    outlet: Outlet
    since: float
    due: float
    speaker: Person | None = None
    messages: list[Message] = field(default_factory=list)
    scene: Scene | None = None
    occasion: str = ""
    poke_back: bool = False
    errand: Errand = field(default_factory=Errand)
    restarts: int = 0
    committed: bool = False
    """Its answer has begun to go out, so what is said now belongs to the next turn."""
    cancelled_as: Outcome = Outcome.CANCELLED

    @property
    def is_unasked(self) -> bool:
        return self.reason is not Reason.REMINDER and not any(m.addressed for m in self.messages)
