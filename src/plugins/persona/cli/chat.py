"""`qq-persona chat`: the very same turn, with a terminal in place of QQ."""

import asyncio
from typing import Annotated

import typer

from persona.app import App, open_app
from persona.cli.first_run import settle_in
from persona.cli.home import Here
from persona.cli.local import LocalOption, using_model
from persona.cli.screen import Screen, next_line
from persona.cli.terminal import is_interactive, say
from persona.core.chat import POKE, Chat, Message, Person, Rank
from persona.core.log import log_to_stderr
from persona.core.settings import AccessSettings, RhythmSettings

_TERMINAL = "terminal"


def chat(
    local: LocalOption = None,
    group: Annotated[bool, typer.Option("--group", help="当作在群里 @ 它。")] = False,
    show: Annotated[bool, typer.Option("--show", help="显示每一轮的提示词和经过。")] = False,
    name: Annotated[str, typer.Option(help="你在对话里叫什么。")] = "朋友",
) -> None:
    """在终端里和角色聊天，不需要 QQ。"""
    log_to_stderr("INFO")
    with using_model(settle_in(needs_model=local is None), local) as here:
        where = Chat("group" if group else "private", _TERMINAL)
        asyncio.run(_converse(here, where, Person(_TERMINAL, name), Screen(show)))


async def _converse(here: Here, where: Chat, me: Person, screen: Screen) -> None:
    # These are meant for QQ, and would shut the operator out of their own terminal.
    unbarred = {"access": AccessSettings(), "rhythm": RhythmSettings()}
    settings = here.settings.model_copy(update=unbarred)
    async with open_app(settings, here.home, observer=screen) as app:
        log_to_stderr("WARNING")
        app.desk.connect(screen)
        app.troupe.pinned = here.home
        app.schedule.start()
        if is_interactive():
            say("直接打字就行。/show 开关提示词和经过，/poke 戳一戳，/quit 退出。", dim=True)
        while (line := await next_line()) not in (None, "/quit", "/exit"):
            if line == "/show":
                screen.shows_workings = not screen.shows_workings
            elif line:
                await _tell(app, screen, Message(where, me, line, app.parts.clock.now()))


async def _tell(app: App, screen: Screen, message: Message) -> None:
    screen.character_name = next(iter(app.parts.files.read().names), "角色")
    message.rank, message.poke = Rank.OPERATOR, message.text == "/poke"
    if message.poke:
        message.text = POKE
    elif message.chat.is_group:
        message.text = f"@{screen.account.number} {message.text}"
        message.mentions = (screen.account.number,)
    await app.desk.hear(message, screen)
    await app.engine.settle()
    app.parts.guards.forgive(message.chat, message.speaker.number)  # a script may be typing
