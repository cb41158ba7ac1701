"""The chats that are in memory. One is loaded when it is spoken in, and let go when idle."""

import asyncio
from collections.abc import Iterator

from persona.conversation.history import MAX_MESSAGES, History
from persona.conversation.room import Room
from persona.core.chat import Chat
from persona.core.clock import Clock
from persona.core.errors import StoreError
from persona.core.log import logger
from persona.store.transcripts import Transcripts

_IDLE_SECONDS = 60 * 60


class Rooms:
    def __init__(self, transcripts: Transcripts, clock: Clock) -> None:
        self._transcripts = transcripts
        self._clock = clock
        self._rooms: dict[Chat, Room] = {}
        self._loading: dict[Chat, asyncio.Lock] = {}

    def __iter__(self) -> Iterator[Room]:
        return iter(list(self._rooms.values()))

    async def enter(self, chat: Chat) -> Room:
        # The lock is fair, so messages that arrive during a load keep their order.
        async with self._loading.setdefault(chat, asyncio.Lock()):
            if chat not in self._rooms:
                self._rooms[chat] = await self._load(chat)
        room = self._rooms[chat]
        room.last_heard = self._clock.monotonic()
        return room

    def release_idle(self) -> None:
        now = self._clock.monotonic()
        for room in self:
            if not room.busy and now - room.last_heard > _IDLE_SECONDS:
                del self._rooms[room.chat], self._loading[room.chat]

    async def _load(self, chat: Chat) -> Room:
        try:
            stored = await self._transcripts.latest(chat, MAX_MESSAGES)
        except StoreError as error:
            logger.error("{} 的聊天记录读不出来，先不带记录继续。{}", chat, error)
            stored = []
        return Room(chat, History(self._transcripts, stored))
