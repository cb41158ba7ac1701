"""The NoneBot plugin: opens the app with the driver, and passes OneBot events to the door."""

import nonebot
from nonebot.adapters.onebot.v11 import Bot, Event
from nonebot.consts import CMD_KEY, PREFIX_KEY
from nonebot.drivers import ASGIMixin, Driver
from nonebot.matcher import Matcher
from nonebot.plugin import PluginMetadata
from nonebot.plugin.on import on
from nonebot.typing import T_State

from persona.console.entrance import PREFIX, Entrance
from persona.console.service import Service
from persona.core.env_file import read_environment
from persona.core.errors import PersonaError
from persona.core.home import Home
from persona.core.log import logger
from persona.core.settings import Settings
from persona.core.settings_loader import load_settings
from persona.qq.door import Door
from persona.qq.entrances import refuse_open_listener, server_of, shut_http_entrance
from persona.qq.health import serve_health

__plugin_meta__ = PluginMetadata(
    name="qq-persona",
    description="两个 Markdown 文件，变成一个在 QQ 上像人一样聊天的角色",
    usage="私聊它，或在群里 @ 它。人设写在 .qq-persona/PERSONA.md，保存后立即生效。",
    type="application",
    config=Settings,
    supported_adapters={"~onebot.v11"},
)

# Late, so that other plugins get the first go at a message.
_PRIORITY = 99


def _mount_console(driver: Driver, service: Service) -> Entrance | None:
    """Whatever keeps the console off, the character goes on talking."""
    if not isinstance(driver, ASGIMixin) or not hasattr(driver.server_app, "mount"):
        logger.warning("控制台没有开：这个 NoneBot 的 DRIVER 里没有 ~fastapi。角色照常说话")
        return None
    try:
        console = Entrance(service)
    except PersonaError as error:
        logger.warning("控制台没有开，因为存不了口令。{}", error)
        return None
    driver.server_app.mount(PREFIX, console)
    return console


def _install() -> None:
    driver, home = nonebot.get_driver(), Home.here()
    given = getattr(driver.config, "persona", {})
    settings = load_settings(read_environment(home), given if isinstance(given, dict) else {})
    refuse_open_listener(driver)
    door = Door(driver.config.superusers)
    service = Service(settings, server_of(driver), home, door)
    serve_health(driver, door)
    console = _mount_console(driver, service)

    @driver.on_startup
    async def start() -> None:
        shut_http_entrance()
        await service.start()
        if service.no_model:
            logger.error("角色还不会说话。{}", service.no_model)
        if console:
            console.announce()

    driver.on_shutdown(service.stop)
    driver.on_bot_connect(door.connect)
    driver.on_bot_disconnect(door.disconnect)

    # One matcher for every kind of event: each further one would cost every message a millisecond.
    @on(priority=_PRIORITY, block=False).handle()
    async def receive(bot: Bot, event: Event, state: T_State, matcher: Matcher) -> None:
        is_command = bool(state.get(PREFIX_KEY, {}).get(CMD_KEY))
        if await door.receive(bot, event, taken=is_command):
            matcher.block = True


_install()
