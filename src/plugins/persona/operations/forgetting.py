"""Erasing a person, from every chat and every character."""

from collections.abc import Callable, Iterable

from persona.conversation.engine import Engine
from persona.conversation.parts import Common
from persona.core.chat import Chat
from persona.core.log import logger
from persona.operations.theater import Theater
from persona.store.retellings import retellings_of

_CONFIRM_SECONDS = 5 * 60


class Forgetting:
    def __init__(
        self, common: Common, engines: Callable[[], Iterable[Engine]], theater: Theater
    ) -> None:
        self._common = common
        self._engines = engines
        self._theater = theater
        self._asked: dict[tuple[Chat, str], float] = {}

    def ask(self, chat: Chat, person: str) -> None:
        now = self._common.clock.monotonic()
        self._asked = {key: until for key, until in self._asked.items() if now < until}
        self._asked[chat, person] = now + _CONFIRM_SECONDS

    def confirms(self, chat: Chat, person: str) -> bool:
        return self._common.clock.monotonic() < self._asked.pop((chat, person), float("-inf"))

    async def erase(self, person: str) -> bool:
        """Whether anything was stored of them. Raises `StoreError` if it still is."""
        await self._theater.let_go_of(person)
        for engine in self._engines():
            await engine.let_go_of(person)
        database = self._common.database
        if was_known := await database.erase(person, *await retellings_of(database, person)):
            logger.info("已抹去一个人的全部记录")
        return was_known
