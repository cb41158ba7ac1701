"""Where OneBot events come in."""

from collections.abc import Collection

from nonebot.adapters.onebot.v11 import (
    Bot,
    Event,
    HeartbeatMetaEvent,
    MessageEvent,
)

from persona.app import App
from persona.core.log import log_failure, logger
from persona.operations.checkup import Account
from persona.qq.incoming import read_message
from persona.qq.notices import take_notice, take_request
from persona.qq.outlet import QqOutlet


class Door:
    def __init__(self, superusers: Collection[str]) -> None:
        self.app: App | None = None
        self.outlets: dict[str, QqOutlet] = {}
        # NoneBot also accepts `adapter:number`, for a host with several adapters.
        numbers = (entry.removeprefix("onebot:") for entry in superusers)
        self._superusers = frozenset(number for number in numbers if number.isdecimal())

    async def open(self, app: App) -> None:
        """A client may have connected before there was a model."""
        self.app = app
        for outlet in [each for each in self.outlets.values() if each.connected]:
            await app.troupe.accounts.connect(outlet)
        app.schedule.start()

    def close(self) -> None:
        self.app = None

    def accounts(self) -> list[Account]:
        return [Account(each.account, each.connected, each.ready) for each in self.outlets.values()]

    async def receive(self, bot: Bot, event: Event, *, taken: bool) -> bool:
        """Whether the character has used the event. `taken` says that another plugin has."""
        if self.app is None:
            return False
        try:
            return await self._dispatch(self.app, self._outlet(bot), event, taken)
        except Exception as error:  # noqa: BLE001
            log_failure("处理一个 QQ 事件时出错了", error)
            return False

    async def connect(self, bot: Bot) -> None:
        outlet = self._outlet(bot)
        outlet.logged_in = True
        if self.app:
            await self.app.troupe.accounts.connect(outlet)
        logger.info("QQ {} 连上了", bot.self_id)
        await outlet.learn_name()

    async def disconnect(self, bot: Bot) -> None:
        if self.app and not self._outlet(bot).connected:  # it may be back already
            await self.app.troupe.accounts.disconnect(bot.self_id)

    def _outlet(self, bot: Bot) -> QqOutlet:
        if bot.self_id not in self.outlets:
            self.outlets[bot.self_id] = QqOutlet(bot.self_id, self._superusers)
        return self.outlets[bot.self_id]

    async def _dispatch(self, app: App, outlet: QqOutlet, event: Event, taken: bool) -> bool:
        now = app.parts.clock.now()
        is_ours = await _is_served(app, outlet)
        if is_ours and isinstance(event, MessageEvent):
            return await app.desk.hear(await read_message(event, outlet, now), outlet, taken=taken)
        if event.post_type == "meta_event":
            outlet.set_clock(event.time, now)
            if isinstance(event, HeartbeatMetaEvent):
                _note_login(outlet, event.status.online)
        elif getattr(event, "notice_type", None) == "bot_offline":
            _note_login(outlet, False)
        elif is_ours and event.post_type == "notice":
            return await take_notice(event, outlet, app)
        elif is_ours and event.post_type == "request":
            await take_request(event, outlet, app)
        return False


async def _is_served(app: App, outlet: QqOutlet) -> bool:
    accounts = app.troupe.accounts
    return accounts.serves(outlet.account.number) or (
        outlet.connected and await accounts.connect(outlet)
    )


def _note_login(outlet: QqOutlet, logged_in: bool) -> None:
    if outlet.logged_in and not logged_in:
        logger.warning("QQ {} 掉线了，请在 QQ 客户端里重新登录", outlet.account.number)
    outlet.logged_in = logged_in
