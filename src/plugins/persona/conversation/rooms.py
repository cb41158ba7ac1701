"""The chats that are in memory. One is loaded when it is spoken in, and let go when idle."""

import asyncio
from collections.abc import Iterator

from persona.conversation.history import MAX_MESSAGES, History
from persona.conversation.parts import Parts
from persona.conversation.room import Room
from persona.core.chat import Chat, Message
from persona.core.errors import StoreError
from persona.core.log import logger

_IDLE_SECONDS = 60 * 60


class Rooms:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._rooms: dict[Chat, Room] = {}
        self._loading: dict[Chat, asyncio.Lock] = {}
        parts.database.on_outside_change(self._mark_outdated)

    def __iter__(self) -> Iterator[Room]:
        return iter(list(self._rooms.values()))

    def find(self, chat: Chat) -> Room | None:
        return self._rooms.get(chat)

    async def enter(self, chat: Chat) -> Room:
        # The lock is fair, so messages that arrive during a load keep their order.
        async with self._loading.setdefault(chat, asyncio.Lock()):
            if (room := self._rooms.get(chat)) is None:
                history = History(self._parts.transcripts, await self._stored(chat) or [])
                room = self._rooms[chat] = Room(chat, history)
            room.last_heard = self._parts.clock.monotonic()
            if room.outdated:
                await self._reload(room)
        return room

    def release_idle(self) -> list[Chat]:
        now = self._parts.clock.monotonic()
        idle = [
            room.chat for room in self if not room.busy and now - room.last_heard > _IDLE_SECONDS
        ]
        for chat in idle:
            del self._rooms[chat], self._loading[chat]
            self._parts.states.release(chat)
        return idle

    def _mark_outdated(self) -> None:
        for room in self:
            room.outdated = self._parts.transcripts.keeps

    async def _reload(self, room: Room) -> None:
        known = {message.id: message for message in room.history.messages}
        stored = await self._stored(room.chat)
        room.outdated = False
        if stored is not None:
            seen = known.keys() | {message.id for message in stored}
            meanwhile = [message for message in room.history.messages if message.id not in seen]
            for message in stored:
                message.pictures = known[message.id].pictures if message.id in known else ()
            room.history.replace([*stored, *meanwhile])

    async def _stored(self, chat: Chat) -> list[Message] | None:
        try:
            return await self._parts.transcripts.latest(chat, MAX_MESSAGES)
        except StoreError as error:
            logger.error("{} 的聊天记录读不出来，先不带记录继续。{}", chat, error)
            return None
