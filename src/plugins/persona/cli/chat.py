"""`qq-persona chat`: the very same turn, with a terminal in place of QQ."""

import asyncio
import threading
from concurrent.futures import Future
from typing import Annotated

import typer

from persona.app import App, open_app
from persona.cli.first_run import settle_in
from persona.cli.home import Here
from persona.cli.local import LocalOption, using_model
from persona.cli.showing import show_prompt, show_trace
from persona.cli.terminal import is_interactive, read_line, say, warn
from persona.core.chat import POKE, Chat, Message, Person, Rank
from persona.core.errors import PersonaError
from persona.core.log import log_to_stderr
from persona.core.outlet import Bubble, SendError
from persona.core.settings import AccessSettings, RhythmSettings
from persona.core.trace import Outcome, Trace
from persona.llm.exchange import Prompt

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
        asyncio.run(_converse(here, where, Person(_TERMINAL, name), _Screen(show)))


class _Screen:
    """The outlet and the observer of the turns."""

    account = Person("0", "")
    ready = True

    def __init__(self, shows_workings: bool) -> None:
        self.shows_workings = shows_workings
        self.character_name = ""

    async def send(self, chat: Chat, bubble: Bubble) -> str | None:
        shown = f"[表情包：{bubble.sticker.name}]" if bubble.sticker else bubble.text
        say(f"{self.character_name}：{shown}", "cyan")
        return None

    async def poke(self, chat: Chat, person: Person) -> bool:
        say(f"（{self.character_name}戳了戳你）", "cyan")
        return True

    async def answer_request(self, kind: str, ticket: str, accept: bool) -> None:
        raise SendError("终端里没有 QQ")

    async def tell_operators(self, text: str) -> None:
        """The operator is at this terminal, and has it from the log."""

    def asking(self, prompt: Prompt) -> None:
        if self.shows_workings:
            show_prompt(prompt)

    def finished(self, trace: Trace) -> None:
        if self.shows_workings:
            show_trace(trace)
        elif trace.outcome is not Outcome.SPOKE:
            say(f"（{trace.outcome.meaning}）", dim=True)


async def _converse(here: Here, where: Chat, me: Person, screen: _Screen) -> None:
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
        while (line := await _next_line()) not in (None, "/quit", "/exit"):
            if line == "/show":
                screen.shows_workings = not screen.shows_workings
            elif line:
                await _tell(app, screen, Message(where, me, line, app.parts.clock.now()))


async def _tell(app: App, screen: _Screen, message: Message) -> None:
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


async def _next_line() -> str | None:
    """Read in a daemon thread: the loop must go on writing, and Ctrl-C must not wait for Enter."""
    result: Future[str | None] = Future()
    result.set_running_or_notify_cancel()

    def read() -> None:
        try:
            line = input("你：") if is_interactive() else read_line()
            result.set_result(line and line.strip())
        except EOFError:
            result.set_result(None)
        except (PersonaError, UnicodeDecodeError) as error:
            warn(str(error))
            result.set_result("")

    threading.Thread(target=read, daemon=True).start()
    return await asyncio.wrap_future(result)
