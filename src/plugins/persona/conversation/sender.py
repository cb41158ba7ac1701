"""Sending one reply: at a human pace, and into the history only once it has gone out."""

from dataclasses import replace

from persona.conversation.history import History
from persona.conversation.parts import Parts
from persona.core.chat import Message
from persona.core.log import logger, redact
from persona.core.outlet import Bubble, Outlet, SendUnconfirmed
from persona.core.trace import Trace
from persona.core.turn import Turn
from persona.speech.pace import Typist


class Sender:
    def __init__(
        self, parts: Parts, turn: Turn, trace: Trace, history: History, outlet: Outlet, since: float
    ) -> None:
        """`since` is the monotonic time from which the other side has been waiting."""
        self.bubbles: list[Bubble] = []
        self.messages: list[Message] = []
        self.typist = Typist(parts.settings.pace, parts.clock, parts.rng, since)
        self._clock = parts.clock
        self._style = parts.settings.speech.reply_style
        self._turn = turn
        self._trace = trace
        self._history = history
        self._outlet = outlet
        self._since = since

    async def say(self, bubble: Bubble, *, withheld: bool = False) -> None:
        await self.typist.type(bubble.text)
        await self.send(bubble, withheld=withheld)

    async def send(self, bubble: Bubble, *, withheld: bool = False) -> None:
        """At once. Raises `SendError` if the bubble surely did not arrive."""
        # A relay may answer with an error text, key and all, as if it were the model's reply.
        safe = Bubble(tuple(redact(p) if isinstance(p, str) else p for p in bubble.parts))
        chat = self._turn.chat
        if not self.bubbles:
            self._trace.first_bubble_seconds = self._clock.monotonic() - self._since
        try:
            platform_id = await self._outlet.send(chat, self._directed(safe))
        except SendUnconfirmed as error:
            logger.warning("{} 的一条消息没有回执（{}）；它可能已经送到，所以不重发", chat, error)
            platform_id = None
        self.typist.sent()
        message = Message(
            chat,
            self._outlet.account,
            safe.text,
            self._clock.now(),
            own=True,
            withheld=withheld,
            platform_id=platform_id,
        )
        self._history.add(message)
        self._trace.sent.append(message.id)
        self.bubbles.append(bubble)
        self.messages.append(message)

    def _directed(self, bubble: Bubble) -> Bubble:
        """The first bubble in a group shows whom it answers, in the operator's chosen way."""
        if self.bubbles or not self._turn.chat.is_group or not self._turn.new:
            return bubble
        asked = self._turn.new[-1]
        if self._style == "at":
            mentioned = (part.number for part in bubble.parts if not isinstance(part, str))
            if asked.speaker.number not in mentioned:
                return replace(bubble, parts=(asked.speaker, *bubble.parts))
        if self._style == "quote" or (self._style == "auto" and self._history.newest is not asked):
            return replace(bubble, quotes=asked.platform_id)
        return bubble
