"""One character's ears. Everything here runs outside the queue of turns, and can cancel one."""

import asyncio
from datetime import timedelta

from persona.conversation import hearing
from persona.conversation.attention import ADDRESSED, Attention, Interjecting
from persona.conversation.floor import Floor
from persona.conversation.parts import Parts
from persona.conversation.request import Request
from persona.conversation.room import Room
from persona.conversation.rooms import Rooms
from persona.conversation.standing import Standing
from persona.conversation.turns import Turns
from persona.core.chat import Chat, Message
from persona.core.outlet import Outlet
from persona.core.trace import Outcome, Reason, Trace
from persona.core.turn import Scene

_GRACE_SECONDS = 3
_INTERJECTION = "interjection"
_INTERJECTION_PAUSE_SECONDS = 4  # somebody else may be about to answer
_POKE_BACK_CHANCE = 0.4
_UNTIL_LIFTED = timedelta(days=365)


class Engine:
    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.rooms = Rooms(parts)
        self.attention = Attention(parts)
        self.floor = Floor(parts, Turns(parts, self.rooms))

    async def admit(self, message: Message, outlet: Outlet) -> Room | None:
        """The message's room, unless it is the character's own, shut out, or a duplicate."""
        account = outlet.account.number
        if self.floor.closing or message.speaker.number == account:
            return None
        if not hearing.may_hear(self.parts.settings.access, message):
            if not message.chat.is_group or account in message.mentions:
                self._note_silence(message, Reason.NOT_ALLOWED, stored=False)
            return None
        room = await self.rooms.enter(message.chat)
        return None if room.is_duplicate(message) else room

    async def hear(self, message: Message, outlet: Outlet, *, taken: bool = False) -> bool:
        """Whether it was said to the character. What another plugin has `taken` is only context."""
        if (room := await self.admit(message, outlet)) is None:
            return False
        await hearing.resolve_quote(self.parts, room, message, outlet.account.number)
        standing = await self.standing(message.chat, outlet)
        if message.platform_id in room.recalled_early:
            self._note_recalled(message)
            return False
        # From here on nothing is awaited, so no other event can come between.
        reason = self._decide(message, room, standing, outlet.account.number, taken)
        room.requests.pop(_INTERJECTION, None)  # it picks up only the last line
        if not message.poke or reason is Reason.POKED:
            room.history.add(message)
        if reason in ADDRESSED or reason is Reason.INTERJECTED:
            room.last_silence = None
            self._request_turn(message, room, standing, reason, outlet)
        elif reason is not room.last_silence:  # one trace stands for a whole run of the same
            room.last_silence = reason
            self._note_silence(message, reason, stored=not message.poke)
        return message.addressed

    async def standing(self, chat: Chat, outlet: Outlet) -> Standing:
        """The chat's standing, which from now on is reached through this outlet."""
        standing, account = await self.parts.standings.get(chat), outlet.account.number
        self.parts.outlets[account] = outlet
        if standing.account != account:
            standing.account, standing.muted_until = account, None
            self.parts.standings.put(chat, standing)
        return standing

    async def recall(self, chat: Chat, platform_id: str, author: str) -> None:
        if not hearing.may_be_in(self.parts.settings.access, chat):
            return
        room = await self.rooms.enter(chat)
        room.recalled_early.append(platform_id)
        if gone := await hearing.find_message(self.parts, room, platform_id, author):
            room.history.remove(gone)
            if self.floor.take_back(room, gone):
                self._note_recalled(gone)
            await self.parts.faculties.unsay(gone)

    async def mute(self, chat: Chat, outlet: Outlet, seconds: int, *, everyone: bool) -> None:
        """No seconds lift a mute, and a negative number means until it is lifted."""
        standing, now = await self.standing(chat, outlet), self.parts.clock.now()
        length = timedelta(seconds=seconds) if 0 < seconds < 10**8 else _UNTIL_LIFTED
        until = now + length if seconds else None
        if everyone:
            standing.all_muted_at, standing.all_muted_until = until and now, until
        else:
            standing.muted_until = until
        self.parts.standings.put(chat, standing)
        if until:
            self.fall_silent(chat)

    async def leave(self, chat: Chat) -> None:
        self.fall_silent(chat)
        self.parts.standings.put(chat, Standing())
        self.parts.reminders.drop_chat(chat)

    def fall_silent(self, chat: Chat) -> None:
        if room := self.rooms.find(chat):
            room.thread = None
            self.floor.call_off(room)

    async def reset(self, chat: Chat) -> None:
        """Clear the conversation. Raises `StoreError`, and then the stored part is still there."""
        room = await self.rooms.enter(chat)
        was_sending = room.current is not None and room.current.committed
        self.fall_silent(chat)
        if was_sending:
            async with room.turn_lock:  # a bubble on its way still enters the history
                pass
        room.history.replace([])
        await self.parts.faculties.reset(chat)
        if not self.parts.database.problem:
            await self.parts.transcripts.clear(chat)

    async def let_go_of(self, person: str) -> None:
        """Stop what is under way for this person, and drop what is in memory of them."""

        def is_theirs(request: Request) -> bool:
            return request.speaker is not None and request.speaker.number == person

        for room in self.rooms:
            was_theirs = room.current is not None and is_theirs(room.current)
            self.floor.call_off(room, is_theirs, Outcome.ERASED)
            if was_theirs:
                async with room.turn_lock:  # so that the turn's last writes come before the erasing
                    pass
            room.history.erase(person)
            if room.thread and room.thread.partner == person:
                room.thread = None

    async def settle(self) -> None:
        """Wait until no turn is running or due."""
        while workers := self.workers():
            await asyncio.wait(workers)

    async def close(self) -> None:
        self.floor.closing = True
        if running := [room.worker for room in self.rooms if room.worker and room.current]:
            await asyncio.wait(running, timeout=_GRACE_SECONDS)
        for worker in self.workers():
            worker.cancel()
        await self.settle()

    def workers(self) -> list[asyncio.Task[None]]:
        return [room.worker for room in self.rooms if room.worker and room.busy]

    def _decide(
        self, message: Message, room: Room, standing: Standing, account: str, taken: bool
    ) -> Reason:
        reason = self.attention.addressing(message, room, account)
        hearing.put_names_in(message, room, account)
        if message.late:
            return Reason.LATE
        if taken:
            return Reason.OTHER_PLUGIN
        if not hearing.may_answer(self.parts.settings.access, message.speaker.number):
            return Reason.NOT_ALLOWED if reason in ADDRESSED else reason
        if self.attention.notice(message, room, standing, reason in ADDRESSED):
            self.parts.standings.put(message.chat, standing)
        if reason not in ADDRESSED:
            return self.attention.interjection(message, room, standing, account)
        message.addressed = True
        return self.attention.hindrance(message, room, standing) or reason

    def _request_turn(
        self, message: Message, room: Room, standing: Standing, reason: Reason, outlet: Outlet
    ) -> None:
        parts, speaker = self.parts, message.speaker
        now = parts.clock.monotonic()
        request = Request(speaker.number, reason, outlet, now, now, speaker)
        if reason is Reason.INTERJECTED:
            request.key, request.messages = _INTERJECTION, [message]
            request.due += _INTERJECTION_PAUSE_SECONDS * parts.settings.pace
            request.errand = Interjecting(parts, room.chat, standing)
        elif reason is Reason.POKED:
            request.key, request.messages, request.scene = "poke", [message], Scene.POKED
            request.due += parts.settings.pace
            request.poke_back = parts.rng.random() < _POKE_BACK_CHANCE
            standing.pokes.add(message.at.astimezone(parts.settings.zone))
            parts.standings.put(room.chat, standing)
        else:
            request = room.open_request(speaker.number) or request
            if reason in (Reason.MENTIONED, Reason.QUOTED):
                request.reason = reason
            self.floor.add_fragment(room, request, message)
            return
        self.floor.enqueue(room, request)

    def _note_recalled(self, message: Message) -> None:
        self._note_silence(message, Reason.RECALLED, stored=False)

    def _note_silence(self, message: Message, reason: Reason, *, stored: bool) -> None:
        new = [message.id] if stored else []
        scene, now = Scene.usual_in(message.chat), self.parts.clock.now()
        trace = Trace(message.chat, now, scene, reason, new, outcome=Outcome.QUIET)
        self.parts.journal.record(trace, message.speaker.number)
