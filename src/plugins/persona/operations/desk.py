"""Where a door hands in what happens in a chat."""

import asyncio
from weakref import WeakValueDictionary

from persona.conversation.engine import Engine
from persona.core.chat import Chat, Message
from persona.core.outlet import Outlet
from persona.operations.commands import command_text, obey
from persona.operations.commands.order import Services


class Desk:
    def __init__(self, services: Services) -> None:
        self.services = services
        self._troupe = services.troupe
        self._queues: WeakValueDictionary[Chat, asyncio.Lock] = WeakValueDictionary()

    def connect(self, outlet: Outlet) -> None:
        """The account may have been with another process meanwhile, so nothing cached holds."""
        self._troupe.common.outlets[outlet.account.number] = outlet
        self._troupe.common.database.drop_caches()

    async def hear(self, message: Message, outlet: Outlet, *, taken: bool = False) -> bool:
        """Whether it was meant for the character. `taken` says that another plugin has used it."""
        account = outlet.account.number
        is_direct = not message.chat.is_group or account in message.mentions
        engine = await self._engine(message.chat, outlet, afresh=is_direct)
        if (command := command_text(message, account)) is not None:
            await obey(command, message, outlet, engine, self.services)
            return True
        if not taken and await self.services.teaching.hear(message, outlet, engine):
            return True
        if (
            not taken
            and (on_stage := await self.services.theater.hear(engine, message, outlet)) is not None
        ):
            return on_stage
        return await engine.hear(message, outlet, taken=taken)

    async def recall(self, chat: Chat, platform_id: str, outlet: Outlet, author: str = "") -> None:
        present = await self._engine(chat, outlet)
        for (
            engine
        ) in self._troupe.at_work():  # another character may have heard it, before a switch
            if engine is present or engine.rooms.find(chat):
                await engine.recall(chat, platform_id, author)

    async def mute(self, chat: Chat, outlet: Outlet, seconds: int, *, everyone: bool) -> None:
        await (await self._engine(chat, outlet)).mute(chat, outlet, seconds, everyone=everyone)

    async def leave(self, chat: Chat, outlet: Outlet) -> None:
        self.services.theater.dismiss(chat)
        await (await self._engine(chat, outlet)).leave(chat)

    async def _engine(self, chat: Chat, outlet: Outlet, *, afresh: bool = False) -> Engine:
        # Reads end in any order. The lock is fair, so a chat's events keep theirs.
        async with self._queues.setdefault(chat, asyncio.Lock()):
            if afresh and self._troupe.has_a_choice():  # a binding may be new
                await self._troupe.common.database.look_for_outside_changes()
            engine = await self._troupe.engine_for(chat, outlet.account.number)
            await engine.parts.standings.get(chat)
            return engine
