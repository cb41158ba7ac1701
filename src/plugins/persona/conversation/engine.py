"""Where messages come in: hear, decide, and queue a turn. A chat's turns never overlap."""

import asyncio
import contextlib
import re

from persona.conversation.parts import Parts
from persona.conversation.room import Room
from persona.conversation.rooms import Rooms
from persona.conversation.transcript import plain_name
from persona.conversation.turns import Turns
from persona.core.chat import Message, Quote
from persona.core.errors import StoreError
from persona.core.outlet import Outlet
from persona.core.settings import AccessSettings
from persona.core.text import shorten
from persona.core.trace import Outcome, Reason, Trace
from persona.core.turn import Scene

MAX_MESSAGE_CHARACTERS = 4000
_QUOTE_CHARACTERS = 100
_GRACE_SECONDS = 3


class Engine:
    def __init__(self, parts: Parts) -> None:
        self.rooms = Rooms(parts.transcripts, parts.clock)
        self._parts = parts
        self._turns = Turns(parts)
        self._closing = False

    async def hear(self, message: Message, outlet: Outlet, *, taken: bool = False) -> bool:
        """Whether the character takes it up. What another plugin has `taken` is only context."""
        account, access = outlet.account.number, self._parts.settings.access
        if self._closing or message.speaker.number == account:
            return False
        if not _may_hear(access, message):
            if not message.chat.is_group or account in message.mentions:
                self._note_silence(message, Reason.NOT_ALLOWED, stored=False)
            return False
        room = await self.rooms.enter(message.chat)
        if room.is_duplicate(message):
            return False
        quotes_character = await self._resolve_quote(message, room, account)
        reason = _addressing(message, account, quotes_character)
        if reason is not Reason.NOT_ADDRESSED and taken:
            reason = Reason.OTHER_PLUGIN
        elif reason is not Reason.NOT_ADDRESSED and not _may_answer(access, message):
            reason = Reason.NOT_ALLOWED
        message.addressed = reason in (Reason.PRIVATE, Reason.MENTIONED, Reason.QUOTED)
        message.text = shorten(_with_names(message, room, account), MAX_MESSAGE_CHARACTERS)
        room.history.add(message)
        if message.addressed:
            room.last_silence = None
            room.enqueue(message, reason, outlet, self._parts.clock.monotonic())
            if not room.busy:
                room.worker = asyncio.create_task(self._work(room))
        elif reason is not room.last_silence:  # one trace stands for a whole run of chatter
            room.last_silence = reason
            self._note_silence(message, reason, stored=True)
        return message.addressed

    async def settle(self) -> None:
        """Wait until no turn is running or due."""
        while workers := self.workers():
            await asyncio.wait(workers)

    async def close(self) -> None:
        self._closing = True
        if workers := self.workers():
            await asyncio.wait(workers, timeout=_GRACE_SECONDS)
        for worker in self.workers():
            worker.cancel()
        await self.settle()

    def workers(self) -> list[asyncio.Task[None]]:
        return [room.worker for room in self.rooms if room.worker and room.busy]

    async def _work(self, room: Room) -> None:
        while room.requests and not self._closing:
            await self._turns.take(room, room.requests.pop(next(iter(room.requests))))

    async def _resolve_quote(self, message: Message, room: Room, account: str) -> bool:
        """Fill in the quote from the history, and tell whether the character is who was quoted."""
        if not (quote := message.quote):
            return False
        quoted = room.history.find(quote.platform_id)
        if quoted is None:
            with contextlib.suppress(StoreError):  # then the client's word for it will do
                quoted = await self._parts.transcripts.find(message.chat, quote.platform_id)
        # Ids can collide, so where the client names another speaker, the client is right.
        if quoted and (quote.speaker or quoted.speaker).number == quoted.speaker.number:
            # Quoting a line that a provider refused must not bring it back into prompts.
            quote = Quote(quote.platform_id, quoted.speaker, "" if quoted.withheld else quoted.text)
        elif quote.speaker and quote.speaker.number in self._parts.settings.access.block_users:
            quote = Quote(quote.platform_id)
        message.quote = quote._replace(text=shorten(quote.text, _QUOTE_CHARACTERS))
        return quote.speaker is not None and quote.speaker.number == account

    def _note_silence(self, message: Message, reason: Reason, *, stored: bool) -> None:
        scene = Scene.GROUP if message.chat.is_group else Scene.PRIVATE
        new = [message.id] if stored else []
        trace = Trace(message.chat, message.at, scene, reason, new, outcome=Outcome.QUIET)
        self._parts.journal.record(trace, message.speaker.number)


def _may_hear(access: AccessSettings, message: Message) -> bool:
    chat = message.chat
    if message.speaker.number in access.block_users:
        return False
    if not chat.is_group:
        return _may_answer(access, message)
    allowed = not access.allow_groups or chat.number in access.allow_groups
    return allowed and chat.number not in access.block_groups


def _may_answer(access: AccessSettings, message: Message) -> bool:
    return not access.allow_users or message.speaker.number in access.allow_users


def _addressing(message: Message, account: str, quotes_character: bool) -> Reason:
    if not message.chat.is_group:
        return Reason.PRIVATE
    if account in message.mentions:
        return Reason.MENTIONED
    return Reason.QUOTED if quotes_character else Reason.NOT_ADDRESSED


def _with_names(message: Message, room: Room, account: str) -> str:
    """Mentions by name: a model cannot read numbers, and a provider has no need of them."""

    def name(match: re.Match[str]) -> str:
        if match[1] not in message.mentions:
            return match[0]
        return (
            "@你" if match[1] == account else f"@{plain_name(room.history.name_of(match[1]) or '')}"
        )

    return re.sub(r"@(\d+)", name, message.text) if message.mentions else message.text
