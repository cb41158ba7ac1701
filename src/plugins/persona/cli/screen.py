"""A terminal as the other end of a chat."""

import asyncio
import threading
from concurrent.futures import Future

from persona.cli.showing import show_prompt, show_trace
from persona.cli.terminal import is_interactive, read_line, say, warn
from persona.conversation.parts import Parts
from persona.core.chat import Chat, Person
from persona.core.errors import PersonaError
from persona.core.outlet import Bubble, Outlet, SendError
from persona.core.trace import Outcome, Trace
from persona.llm.exchange import Prompt


class Screen(Outlet):
    """The outlet and the observer of the turns."""

    account = Person("0", "")
    ready = True

    def __init__(self, shows_workings: bool) -> None:
        self.shows_workings = shows_workings
        self.character_name = ""

    async def send(self, chat: Chat, bubble: Bubble) -> str | None:
        shown = f"[表情包：{bubble.sticker.name}]" if bubble.sticker else bubble.text
        say(f"{self.character_name}：{shown}" if self.character_name else shown, "cyan")
        return None

    async def poke(self, chat: Chat, person: Person) -> bool:
        say(f"（{self.character_name}戳了戳你）", "cyan")
        return True

    async def set_avatar(self, picture: bytes) -> None:
        raise SendError("这里没有 QQ")

    async def tell_operators(self, text: str) -> None:
        """The operator is at this terminal, and has it from the log."""

    def asking(self, prompt: Prompt) -> None:
        if self.shows_workings:
            show_prompt(prompt)

    def drafted(self, parts: Parts, trace: Trace, raw: str) -> None:
        """A terminal shows what was sent."""

    def finished(self, trace: Trace) -> None:
        if self.shows_workings:
            show_trace(trace)
        elif trace.outcome is not Outcome.SPOKE:
            say(f"（{trace.outcome.meaning}）", dim=True)


async def next_line() -> str | None:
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
