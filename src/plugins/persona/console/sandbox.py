"""The playground's stage: the real turn, in a home and a database that are thrown away."""

import asyncio
import contextlib
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from persona.app import build_character, open_app
from persona.console.service import Service
from persona.conversation.budget import Spender
from persona.conversation.engine import Engine
from persona.conversation.parts import Parts
from persona.core.chat import POKE, Chat, Message, Person, Rank
from persona.core.errors import PersonaError
from persona.core.files import write_text
from persona.core.home import Home
from persona.core.outlet import Bubble, Outlet, SendError
from persona.core.settings import AccessSettings, RhythmSettings
from persona.core.trace import Trace
from persona.operations.editing import whole
from persona.operations.new_home import CHARACTER_FILES
from persona.operations.watch import Watch

PLAYGROUND = "playground"
SPEAKERS = (Person(PLAYGROUND, "我"), Person("playground2", "阿青"), Person("playground3", "老白"))

_MOST_SANDBOXES = 3
_MOST_LINES = 200
_MOST_COPIED = 64 * 1024 * 1024  # bytes of lore and stickers
# Lists, sleep and waits are meant for QQ; here they would only keep the operator waiting.
_UNBARRED = {
    "access": AccessSettings(),
    "rhythm": RhythmSettings(),
    "pace": 0,
    "database_url": None,
    "keep_messages_days": 1,
}


@dataclass(frozen=True)
class Line:
    """One thing on the screen: somebody's words, a sticker, a poke, or the end of a turn."""

    chat: Chat
    speaker: Person | None = None
    """None is the character."""
    text: str = ""
    sticker: str = ""
    poke: bool = False
    trace: Trace | None = None


class Sandbox(Outlet):
    """It is its own outlet. The models and the budget are the real ones; nothing else is."""

    account = Person("0", "")
    ready = True

    def __init__(self, real: Parts) -> None:
        self.real = real
        self.lines: list[Line] = []
        self.watch = Watch()
        self.engine: Engine
        self._stack = AsyncExitStack()
        self._busy = asyncio.Lock()

    async def open(self) -> None:
        real, folder = self.real, self._stack.enter_context(tempfile.TemporaryDirectory())
        home = Home(Path(folder), real.home.member)
        await asyncio.to_thread(_copy_belongings, real.home, home)
        settings = real.settings.model_copy(update=_UNBARRED)
        opening = open_app(settings, home, talking=False, clock=real.clock, observer=self.watch)
        app = await self._stack.enter_async_context(opening)
        common = replace(app.troupe.common, models=real.models, budget=real.budget)
        self.engine = Engine(build_character(common, home))
        self._stack.push_async_callback(self.engine.close)

    async def close(self) -> None:
        async with self._busy:
            await self._stack.aclose()

    async def tell(self, line: Line, drafts: Mapping[str, str], *, mention: bool) -> list[Line]:
        """Run the turn on these unsaved files and the saved rest. Returns what it added."""
        async with self._busy:
            parts, speaker = self.engine.parts, line.speaker or SPEAKERS[0]
            await self.real.budget.admit(Spender(parts.character, is_operator=True))
            _put_files(self.real.home, parts.home, drafts)
            message = Message(line.chat, speaker, line.text, parts.clock.now(), rank=Rank.OPERATOR)
            if line.poke:
                message.poke, message.text = True, POKE
            elif mention and line.chat.is_group:
                message.text = f"@{self.account.number} {line.text}"
                message.mentions = (self.account.number,)
                line = replace(
                    line, text=f"@{next(iter(parts.files.read().names), '你')} {line.text}"
                )
            del self.lines[:-_MOST_LINES]
            start = len(self.lines)
            self.lines.append(line)
            (await self.engine.rooms.enter(line.chat)).last_silence = None  # explain every one
            await self.engine.hear(message, self)
            await self.engine.settle()
            parts.guards.forgive(line.chat, speaker.number)
            await parts.database.flush()
            self.lines += [
                Line(line.chat, trace=t) for t in await parts.journal.latest(1, line.chat)
            ]
            return self.lines[start:]

    async def send(self, chat: Chat, bubble: Bubble) -> str | None:
        sticker = bubble.sticker.name if bubble.sticker else ""
        self.lines.append(Line(chat, text=bubble.text, sticker=sticker))
        return None

    async def poke(self, chat: Chat, person: Person) -> bool:
        self.lines.append(Line(chat, poke=True))
        return True

    async def set_avatar(self, picture: bytes) -> None:
        raise SendError("这里没有 QQ")

    async def tell_operators(self, text: str) -> None:
        """The operator is looking at the turn."""


class Sandboxes:
    """One for each login and character, and only the few that were used last."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._open: dict[tuple[str, Home], Sandbox] = {}
        self._opening = asyncio.Lock()

    def find(self, session: str, home: Home) -> Sandbox | None:
        return self._open.get((session, home))

    async def enter(self, session: str, parts: Parts) -> Sandbox:
        if self._service.no_model:
            raise PersonaError("还没有设置模型", "先到「设置」里选一个")
        async with self._opening:
            if not (sandbox := self._open.pop((session, parts.home), None)):
                if len(self._open) >= _MOST_SANDBOXES:
                    await self.discard(*next(iter(self._open)))
                sandbox = Sandbox(parts)
                await sandbox.open()
                self._service.closing.push_async_callback(self.discard, session, parts.home)
            self._open[session, parts.home] = sandbox
            return sandbox

    async def discard(self, session: str, home: Home) -> None:
        if sandbox := self._open.pop((session, home), None):
            await sandbox.close()


def _put_files(real: Home, copy: Home, drafts: Mapping[str, str]) -> None:
    for name in CHARACTER_FILES:
        source, target = real.character / name, copy.character / name
        target.unlink(missing_ok=True)
        if name in drafts:
            write_text(target, whole(drafts[name]))
        elif source.is_file() and real.holds(source):
            shutil.copyfile(source, target)


def _copy_belongings(real: Home, copy: Home) -> None:
    """Options, lore and stickers, as they are when the sandbox opens."""
    copy.character.mkdir(parents=True, exist_ok=True)
    left = _MOST_COPIED
    for pattern in ("*.toml", "*.md", "lore/**/*", "stickers/**/*"):
        for source in real.character.glob(pattern):
            with contextlib.suppress(OSError):  # the turn goes on without it, as a real one would
                size = source.stat().st_size
                if source.is_file() and real.holds(source) and size <= left:
                    target = copy.character / source.relative_to(real.character)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, target)
                    left -= size
