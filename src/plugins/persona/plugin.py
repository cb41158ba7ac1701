"""The NoneBot plugin: opens the app with the driver, and passes OneBot events to the door."""

from contextlib import AsyncExitStack

import nonebot
from nonebot.adapters.onebot.v11 import Bot, Event
from nonebot.consts import CMD_KEY, PREFIX_KEY
from nonebot.matcher import Matcher
from nonebot.plugin import PluginMetadata
from nonebot.plugin.on import on
from nonebot.typing import T_State

from persona.app import open_app
from persona.core.env_file import read_environment
from persona.core.home import Home
from persona.core.log import logger
from persona.core.settings import Settings
from persona.core.settings_loader import load_settings
from persona.llm.providers import NoModelError
from persona.qq.door import Door
from persona.qq.entrances import refuse_open_listener, shut_http_entrance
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


def _install() -> None:
    driver, home, stack = nonebot.get_driver(), Home.here(), AsyncExitStack()
    given = getattr(driver.config, "persona", {})
    settings = load_settings(read_environment(home), given if isinstance(given, dict) else {})
    refuse_open_listener(driver)
    door = Door(driver.config.superusers)
    serve_health(driver, door)

    @driver.on_startup
    async def start() -> None:
        shut_http_entrance()
        try:
            door.open(await stack.enter_async_context(open_app(settings, home)))
        except NoModelError as error:
            logger.error("角色不会说话。{}", error)

    driver.on_shutdown(stack.aclose)
    driver.on_bot_connect(door.connect)
    driver.on_bot_disconnect(door.disconnect)

    # One matcher for every kind of event: each further one would cost every message a millisecond.
    @on(priority=_PRIORITY, block=False).handle()
    async def receive(bot: Bot, event: Event, state: T_State, matcher: Matcher) -> None:
        is_command = bool(state.get(PREFIX_KEY, {}).get(CMD_KEY))
        if await door.receive(bot, event, taken=is_command):
            matcher.block = True


_install()
