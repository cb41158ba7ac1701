"""Where OneBot events come in."""

from collections.abc import Collection

from nonebot.adapters.onebot.v11 import (
    Bot,
    Event,
    HeartbeatMetaEvent,
    LifecycleMetaEvent,
    MessageEvent,
)

from persona.app import App
from persona.core.log import log_failure, logger
from persona.qq.incoming import read_message
from persona.qq.outlet import QqOutlet


class Door:
    def __init__(self, superusers: Collection[str]) -> None:
        self.app: App | None = None
        self.outlets: dict[str, QqOutlet] = {}
        # NoneBot also accepts `adapter:number`, for a host with several adapters.
        numbers = (entry.removeprefix("onebot:") for entry in superusers)
        self._superusers = frozenset(number for number in numbers if number.isdecimal())

    def open(self, app: App) -> None:
        self.app = app

    async def receive(self, bot: Bot, event: Event, *, taken: bool) -> bool:
        """Whether the character has used the event. `taken` says that another plugin has."""
        if self.app is None:
            return False
        if bot.self_id not in self.outlets:
            self.outlets[bot.self_id] = QqOutlet(bot.self_id, self._superusers)
        try:
            return await self._dispatch(self.app, self.outlets[bot.self_id], event, taken)
        except Exception as error:  # noqa: BLE001
            log_failure("处理一个 QQ 事件时出错了", error)
            return False

    async def _dispatch(self, app: App, outlet: QqOutlet, event: Event, taken: bool) -> bool:
        if isinstance(event, MessageEvent):
            message = await read_message(event, outlet, app.parts.clock.now())
            return await app.engine.hear(message, outlet, taken=taken)
        if isinstance(event, LifecycleMetaEvent):
            outlet.logged_in = True
            await outlet.learn_name()
            logger.info("QQ {} 连上了", outlet.account.number)
        elif isinstance(event, HeartbeatMetaEvent):
            _note_login(outlet, event.status.online)
        elif getattr(event, "notice_type", None) == "bot_offline":
            _note_login(outlet, False)
        return False


def _note_login(outlet: QqOutlet, logged_in: bool) -> None:
    if outlet.logged_in and not logged_in:
        logger.warning("QQ {} 掉线了，请在 QQ 客户端里重新登录", outlet.account.number)
    outlet.logged_in = logged_in
