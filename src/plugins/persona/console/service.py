"""The running app, which the console may open anew once a model has been chosen."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Protocol

from persona.app import App, open_app
from persona.core.clock import Clock, SystemClock
from persona.core.errors import SettingsError
from persona.core.home import Home
from persona.core.settings import LlmSettings, ServerSettings, Settings
from persona.llm.providers import NoModelError, resolve_endpoints
from persona.operations.checkup import Account
from persona.operations.watch import Watch


class ChatDoor(Protocol):
    """The door that the chats come through."""

    async def open(self, app: App) -> None: ...

    def close(self) -> None: ...

    def accounts(self) -> Sequence[Account]: ...


@dataclass
class Service:
    settings: Settings
    server: ServerSettings
    home: Home
    door: ChatDoor
    clock: Clock = field(default_factory=SystemClock)

    def __post_init__(self) -> None:
        self.watch = Watch()
        self.no_model: SettingsError | None = None
        self.app: App
        self.closing = AsyncExitStack()
        """Unwound when the app closes, ahead of the app's own parts."""
        self._changing = asyncio.Lock()
        self._sweep: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """With no model the app is open to the console, and the chats' door stays shut."""
        try:
            resolve_endpoints(self.settings.llm)
            self.no_model = None
        except NoModelError as error:
            self.no_model = error
        opening = open_app(
            self.settings,
            self.home,
            talking=not self.no_model,
            clock=self.clock,
            observer=self.watch,
        )
        self.app = await self.closing.enter_async_context(opening)
        self.app.database.on_outside_change(self._sweep_soon)
        if not self.no_model:
            await self.door.open(self.app)

    async def stop(self) -> None:
        self.door.close()
        if self._sweep:
            await self._sweep
        await self.closing.aclose()

    async def use_model(self, llm: LlmSettings) -> None:
        async with self._changing:
            await self.stop()
            self.settings = self.settings.model_copy(update={"llm": llm})
            await self.start()

    def _sweep_soon(self) -> None:
        """The change may have been somebody's erasure."""
        if self._sweep is None or self._sweep.done():
            self._sweep = asyncio.create_task(self.watch.sweep())
