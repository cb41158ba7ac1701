"""A chat command, and one use of it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime

from persona.conversation.engine import Engine
from persona.conversation.parts import Parts
from persona.conversation.standing import Standing
from persona.core.chat import Chat, Message, Rank
from persona.core.errors import PersonaError
from persona.core.outlet import Outlet
from persona.mind.weather import Weather
from persona.mind.when import describe
from persona.operations.forgetting import Forgetting
from persona.operations.invitations import Invitations
from persona.operations.teaching import Teaching
from persona.operations.theater import Theater
from persona.operations.troupe import Troupe


@dataclass(frozen=True)
class Services:
    """What commands need beyond the chat's own engine."""

    troupe: Troupe
    theater: Theater
    invitations: Invitations
    weather: Weather
    forgetting: Forgetting
    teaching: Teaching = field(default_factory=Teaching, kw_only=True)


@dataclass(frozen=True)
class Order:
    argument: str
    message: Message
    outlet: Outlet
    engine: Engine
    standing: Standing
    services: Services

    @property
    def parts(self) -> Parts:
        return self.engine.parts

    @property
    def chat(self) -> Chat:
        return self.message.chat

    @property
    def person(self) -> str:
        return self.message.speaker.number

    @property
    def is_in_charge(self) -> bool:
        return not self.chat.is_group or self.message.rank >= Rank.ADMIN

    def require_charge(self) -> None:
        if not self.is_in_charge:
            raise PersonaError("这会改动整个群的设置", "请群主或管理员来")

    def when(self, moment: datetime) -> str:
        zone = self.parts.settings.zone
        return describe(moment.astimezone(zone), self.parts.clock.now().astimezone(zone))

    async def saved(self, answer: str) -> str:
        """Store the standing and all that is queued, and own up if that fails."""
        self.parts.standings.put(self.chat, self.standing)
        if await self.parts.database.flush():
            return answer
        return f"{answer}\n（没能存进数据库，重启后可能失效。）"


@dataclass(frozen=True)
class Command:
    names: tuple[str, ...]
    usage: str
    run: Callable[[Order], Awaitable[str]]
    for_operators: bool = False


def read_switch(word: str) -> bool:
    if word.lower() in ("on", "开", "开启", "打开"):
        return True
    if word.lower() in ("off", "关", "关闭", "关掉"):
        return False
    raise PersonaError("没看懂是要开还是要关", "在命令后面写 on 或 off")
