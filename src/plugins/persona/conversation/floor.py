"""Each chat's queue of turns: who is next, how long to wait for more, and what to call off."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from persona.conversation.parts import Parts
from persona.conversation.request import Request
from persona.conversation.room import Room
from persona.conversation.turns import Turns
from persona.core.chat import Message
from persona.core.trace import Outcome

_PAUSE_SECONDS = 2
_PAUSE_AFTER_BARE_MENTION = 4
_LONGEST_WAIT = 5
_MAX_RESTARTS = 2
"""Someone who never stops typing still gets an answer."""
_MAX_MESSAGES_A_TURN = 10


class Floor:
    def __init__(self, parts: Parts, turns: Turns) -> None:
        self.closing = False
        self._parts = parts
        self._turns = turns

    def enqueue(self, room: Room, request: Request) -> None:
        room.requests[request.key] = request
        if room.current is None:
            self._restart(room)

    def add_fragment(self, room: Room, request: Request, message: Message) -> None:
        """Put the message into its speaker's request, and wait a little longer for more."""
        now, pace = self._parts.clock.monotonic(), self._parts.settings.pace
        if request is room.current:
            restart = request.restarts < _MAX_RESTARTS
            kept = request.messages if restart else []
            restarts = request.restarts + 1 if restart else 0
            request = replace(request, since=now, messages=kept, restarts=restarts)
            if restart:
                self._interrupt(room, Outcome.SUPERSEDED)
        request.messages = [*request.messages, message][-_MAX_MESSAGES_A_TURN:]
        request.speaker = message.speaker
        pause = _PAUSE_AFTER_BARE_MENTION if message.text == "@你" else _PAUSE_SECONDS
        request.due = min(now + pause * pace, request.since + _LONGEST_WAIT * pace)
        self.enqueue(room, request)

    def call_off(
        self,
        room: Room,
        which: Callable[[Request], bool] = lambda _: True,
        outcome: Outcome = Outcome.CANCELLED,
    ) -> None:
        room.requests = {key: each for key, each in room.requests.items() if not which(each)}
        # A reply that is all said has nothing left to call off, and what it noted must be kept.
        is_said = room.remembering.locked() and outcome is not Outcome.ERASED
        if room.current and which(room.current) and not is_said:
            self._interrupt(room, outcome)
        elif room.current is None and room.busy:
            self._restart(room)

    def take_back(self, room: Room, gone: Message) -> bool:
        """What its speaker said besides is still answered. Whether a waiting turn is now void."""
        if (current := room.current) and any(each.id == gone.id for each in current.messages):
            if not current.committed and current.key not in room.requests:
                room.requests[current.key] = replace(current)
            self._interrupt(room, Outcome.RECALLED)
        voided = False
        for request in list(room.requests.values()):
            rest = [each for each in request.messages if each.id != gone.id]
            if request.messages and not rest:
                del room.requests[request.key]
                voided = current is None or current.key != request.key
            request.messages = rest
        return voided

    def _interrupt(self, room: Room, outcome: Outcome) -> None:
        if room.current:
            room.current.cancelled_as, room.current = outcome, None
        self._restart(room)

    def _restart(self, room: Room) -> None:
        if room.worker:
            room.worker.cancel()
        room.worker = asyncio.create_task(self._work(room))

    async def _work(self, room: Room) -> None:
        async with room.turn_lock:  # a worker that was cancelled may still be winding up
            while room.requests and not self.closing:
                request = min(room.requests.values(), key=lambda each: each.due)
                if (wait := request.due - self._parts.clock.monotonic()) > 0:
                    await self._parts.clock.sleep(wait)
                    continue
                room.current = room.requests.pop(request.key)
                try:
                    await self._turns.take(room, request)
                finally:
                    if room.current is request:
                        room.current = None
