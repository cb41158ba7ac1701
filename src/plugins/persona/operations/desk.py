"""Where a door hands in what happens in a chat."""

from persona.conversation.engine import Engine
from persona.core.chat import Chat, Message
from persona.core.outlet import Outlet
from persona.operations.commands import command_text, obey
from persona.operations.commands.order import Services


class Desk:
    def __init__(self, engine: Engine, services: Services) -> None:
        self.services = services
        self._engine = engine

    def connect(self, outlet: Outlet) -> None:
        """The account may have been with another process meanwhile, so nothing cached holds."""
        self._engine.parts.outlets[outlet.account.number] = outlet
        self._engine.parts.database.drop_caches()

    async def hear(self, message: Message, outlet: Outlet, *, taken: bool = False) -> bool:
        """Whether it was meant for the character. `taken` says that another plugin has used it."""
        if (command := command_text(message, outlet.account.number)) is not None:
            await obey(command, message, outlet, self._engine, self.services)
            return True
        return await self._engine.hear(message, outlet, taken=taken)

    async def recall(self, chat: Chat, platform_id: str, outlet: Outlet) -> None:
        await self._engine.recall(chat, platform_id)

    async def mute(self, chat: Chat, outlet: Outlet, seconds: int, *, everyone: bool) -> None:
        await self._engine.mute(chat, outlet, seconds, everyone=everyone)

    async def leave(self, chat: Chat, outlet: Outlet) -> None:
        await self._engine.leave(chat)
