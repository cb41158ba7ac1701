"""Sending one reply: at a human pace, and into the history only once it has gone out."""

import asyncio
from dataclasses import replace

from persona.conversation.parts import Parts
from persona.conversation.request import Request
from persona.conversation.room import Room, Thread
from persona.core.chat import Message
from persona.core.log import logger, redact
from persona.core.outlet import Bubble, SendError, SendUnconfirmed
from persona.core.trace import Reason, Trace
from persona.core.turn import Turn
from persona.speech.draft import MAX_BUBBLES
from persona.speech.pace import Typist


class Withdrawn(Exception):
    """Whoever asked for the turn no longer wants it said."""


class Sender:
    def __init__(
        self, parts: Parts, room: Room, request: Request, turn: Turn, trace: Trace
    ) -> None:
        self.bubbles: list[Bubble] = []
        """The model's own."""
        self.messages: list[Message] = []
        self.typist = Typist(parts.settings.pace, parts.clock, parts.rng, request.since)
        self._parts = parts
        self._room = room
        self._request = request
        self._turn = turn
        self._trace = trace
        self._opening = [line for brief in turn.briefs for line in brief.say_first]
        self._closing = [line for brief in turn.briefs for line in brief.say_always]

    @property
    def room_left(self) -> int:
        """How many more bubbles the flood guard leaves to the model."""
        return MAX_BUBBLES - len(self.messages) - len(self._opening) - len(self._closing)

    def commit(self) -> None:
        self._request.committed = True

    async def say(self, bubble: Bubble) -> None:
        await self.typist.type("" if bubble.sticker else bubble.text)
        await self.send(bubble)

    async def send(self, bubble: Bubble) -> None:
        """At once. Raises `SendError` if the bubble surely did not arrive."""
        await self._open()
        await self._deliver(bubble, withheld=False)
        self.bubbles.append(bubble)

    async def announce(self, line: str, *, withheld: bool = True) -> None:
        """A line of the engine's. The model is not shown it, or it would take to saying it."""
        await self._open()
        await self.typist.type("")
        await self._deliver(Bubble((line,)), withheld=withheld)

    async def close(self) -> None:
        while self._closing:
            await self.announce(self._closing.pop(0))
        for brief in self._turn.briefs:
            if brief.say_if_silent and not self.messages:
                await self.announce(brief.say_if_silent)

    async def open_if_asked(self) -> None:
        """Someone who is waiting gets the opening lines even when no reply follows them."""
        if self._turn.is_asked:
            await self._open()

    async def _open(self) -> None:
        while self._opening:
            await self._deliver(Bubble((self._opening.pop(0),)), withheld=True)

    async def _deliver(self, bubble: Bubble, *, withheld: bool) -> None:
        self.commit()
        # Shielded: a bubble that is on its way arrives, and must be in the history, come what may.
        delivery = asyncio.create_task(self._hand_over(bubble, withheld))
        try:
            await asyncio.shield(delivery)
        except asyncio.CancelledError:
            await asyncio.gather(delivery, return_exceptions=True)
            raise

    async def _hand_over(self, bubble: Bubble, withheld: bool) -> None:
        parts, request, chat = self._parts, self._request, self._turn.chat
        # A relay may answer with an error text, key and all, as if it were the model's reply.
        safe = replace(
            bubble, parts=tuple(redact(p) if isinstance(p, str) else p for p in bubble.parts)
        )
        if not self.messages:
            if not await request.errand.claim():
                raise Withdrawn
            self._trace.first_bubble_seconds = parts.clock.monotonic() - request.since
        self._note_speaking()  # before the send, since an answer can overtake the receipt
        try:
            platform_id = await request.outlet.send(chat, self._directed(safe))
        except SendUnconfirmed as error:
            logger.warning("{} 的一条消息没有回执（{}）；它可能已经送到，所以不重发", chat, error)
            platform_id = None
        except SendError:
            if not self.messages:
                request.errand.undelivered()
            raise
        self.typist.sent()
        message = Message(chat, request.outlet.account, safe.text, parts.clock.now(), own=True)
        message.withheld, message.platform_id = withheld, platform_id
        message.answers = self._turn.speaker.number if self._turn.speaker else None
        self._room.history.add(message)
        self._trace.sent.append(message.id)
        self.messages.append(message)

    def _note_speaking(self) -> None:
        room, speaker = self._room, self._turn.speaker
        goes_on = room.thread and self._request.reason is Reason.FOLLOW_UP
        length = room.thread.length + (not self.messages) if room.thread and goes_on else 0
        room.thread = Thread(speaker and speaker.number, self._parts.clock.monotonic(), length)
        if speaker:
            self._parts.guards.answered(room.chat, speaker.number)

    def _directed(self, bubble: Bubble) -> Bubble:
        """The first bubble in a group shows whom it answers, in the operator's chosen way."""
        turn, style = self._turn, self._parts.settings.speech.reply_style
        if self.messages or bubble.sticker or not turn.chat.is_group or not turn.speaker:
            return bubble
        if not turn.new or (style == "at" and turn.is_asked):
            mentioned = (part.number for part in bubble.parts if not isinstance(part, str))
            if turn.speaker.number in mentioned:
                return bubble
            return replace(bubble, parts=(turn.speaker, *bubble.parts))
        asked, newest = turn.new[-1], self._room.history.newest
        if style == "quote" or (style == "auto" and (newest is None or newest.id != asked.id)):
            return replace(bubble, quotes=asked.platform_id)
        return bubble
