"""The home that a command works in."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import typer

from persona.app import App, open_app
from persona.character.cast import default_member, find_role
from persona.core.chat import Chat
from persona.core.env_file import read_environment
from persona.core.home import Home
from persona.core.settings import ServerSettings, Settings
from persona.core.settings_loader import load_server_settings, load_settings

CHOSEN: ContextVar[str | None] = ContextVar("character", default=None)

_T = TypeVar("_T")


class Run(Protocol):
    def __call__(self, step: Coroutine[Any, Any, _T], /) -> _T: ...


@dataclass(frozen=True)
class Here:
    home: Home
    environment: dict[str, str]
    settings: Settings

    @classmethod
    def read(cls) -> "Here":
        home = chosen_home()
        environment = read_environment(home)
        return cls(home, environment, load_settings(environment))

    @asynccontextmanager
    async def stored(self, *, talking: bool = False) -> AsyncIterator[App]:
        """The app, for a command that is pointless without the database."""
        async with open_app(self.settings, self.home, talking=talking) as app:
            if app.database.problem:
                raise app.database.problem
            yield app

    @contextmanager
    def running(self, *, talking: bool = False) -> Iterator[tuple[App, Run]]:
        """`stored`, for a command that goes back and forth between the terminal and the app."""
        with asyncio.Runner() as runner:
            stack = AsyncExitStack()
            try:
                yield (
                    runner.run(stack.enter_async_context(self.stored(talking=talking))),
                    runner.run,
                )
            finally:
                runner.run(stack.aclose())

    @property
    def server(self) -> ServerSettings:
        token = self.environment.get("ONEBOT_V11_ACCESS_TOKEN")  # the adapter's other name for it
        return load_server_settings(
            self.environment | ({"ONEBOT_ACCESS_TOKEN": token} if token else {})
        )


def chosen_home() -> Home:
    """As the character of `--character` sees it, or else as the default one does."""
    home, asked = Home.here(), CHOSEN.get()
    return find_role(home, asked).home if asked else default_member(home)


def parse_chat(text: str) -> Chat:
    try:
        return Chat.parse(text.replace("：", ":").strip())
    except ValueError:
        raise typer.BadParameter("写成 group:群号 或 private:QQ号") from None
