"""The whole app in the test's own process, with a real database and a clock that the test moves."""

import asyncio
import itertools
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import datetime
from random import Random

from persona.app import open_app
from persona.core.chat import Chat, Message, Person, Quote, Rank
from persona.core.home import Home
from persona.core.outlet import Bubble
from persona.core.settings_loader import load_settings
from persona.mind.weather import Weather
from tests.support.clock import ManualClock
from tests.support.model_server import PATIENCE
from tests.support.process import KEY, write_character

ACCOUNT = Person("10001", "小号")
QING, BAI, OWNER = Person("20001", "阿青"), Person("20002", "老白"), Person("20009", "群主")
GROUP, OTHER_GROUP = Chat("group", "5001"), Chat("group", "5002")


def private(person=QING):
    return Chat("private", person.number)


@dataclass
class Sent:
    chat: Chat
    bubble: Bubble
    platform_id: str
    at: datetime


class World:
    """It is also the app's outlet and observer."""

    account = ACCOUNT
    ready = True
    avatar = None

    def __init__(self, folder, model):
        write_character(folder)
        self.home, self.model, self.clock = Home(folder), model, ManualClock()
        self.sent, self.notices, self.traces = [], [], []
        self.send_errors, self.pokes, self.answered_requests = [], [], []
        self.settings = {
            "LLM__BASE_URL": model.url,
            "LLM__API_KEY": KEY,
            "LLM__MODEL": "scripted",
            "PACE": "0",
            "LIMITS__ENABLED": "false",
        }
        self._ids = map(str, itertools.count(1))
        self._stack = AsyncExitStack()

    async def start(self, **settings):
        """Also restarts. Settings are named as in `.env`, without `PERSONA__`."""
        await self.stop()
        self.settings |= settings
        loaded = load_settings({f"PERSONA__{n}": str(v) for n, v in self.settings.items()})
        weather = Weather(
            self.clock, f"{self.model.origin}/search", f"{self.model.origin}/forecast"
        )
        self.app = await self._stack.enter_async_context(
            open_app(
                loaded, self.home, clock=self.clock, rng=Random(7), observer=self, weather=weather
            )
        )
        self.app.desk.connect(self)
        return self

    async def stop(self):
        await self._stack.aclose()

    @property
    def texts(self):
        return [sent.bubble.text for sent in self.sent]

    @property
    def prompt(self):
        return self.model.requests[-1].text

    def message(self, text, who=QING, chat=GROUP, *, at=False, quote=None, **fields):
        fields.setdefault("platform_id", next(self._ids))
        if at:
            text, fields["mentions"] = f"@{ACCOUNT.number} {text}".strip(), (ACCOUNT.number,)
        quote = Quote(quote) if isinstance(quote, str) else quote
        return Message(chat, who, text, self.clock.now(), quote=quote, **fields)

    async def post(self, *arguments, **fields):
        """Deliver a message and return at once."""
        message = self.message(*arguments, **fields)
        await self.app.desk.hear(message, self)
        return message

    async def say(self, *arguments, **fields):
        """Deliver a message, and return what the character sends until it is done with it."""
        before = len(self.sent)
        await self.post(*arguments, **fields)
        await self.settle()
        return self.texts[before:]

    async def ask(self, text, who=QING, chat=GROUP, **fields):
        return await self.say(text, who, chat, at=chat.is_group, **fields)

    async def settle(self):
        """Let time pass until no turn is left."""
        while await self._until_asleep():
            self.clock.wake_next(float("inf"))

    async def wait(self, seconds):
        until = self.clock.elapsed + seconds
        await self._until_asleep()
        while self.clock.wake_next(until):
            await self._until_asleep()

    async def live(self, seconds, step=60):
        """Let time pass with the schedule running. Returns what was sent meanwhile."""
        before = len(self.sent)
        for _ in range(max(round(seconds / step), 1)):
            await self.wait(min(step, seconds))
            await self.app.schedule.run_all()
        await self.settle()
        return self.texts[before:]

    def set_time(self, text):
        """Jump to a local time, written `03-11 08:00`."""
        moment = datetime.fromisoformat(f"2026-{text}+08:00")
        self.clock.elapsed += (moment - self.clock.now()).total_seconds()

    async def command(self, text, who=QING, chat=GROUP, rank=Rank.ADMIN):
        return "\n".join(await self.say(f"/persona {text}", who, chat, rank=rank))

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                await asyncio.sleep(0.001)

    async def stored_traces(self, chat=None):
        await self.app.database.flush()
        return await self.app.parts.journal.latest(1000, chat)

    async def _until_asleep(self):
        """Wait until each turn has ended or waits for the clock. Whether any is left."""
        await asyncio.sleep(0)
        await self.until(lambda: self._workers() <= self.clock.sleepers)
        return bool(self._workers())

    def _workers(self):
        turns = {worker for engine in self.app.troupe.at_work() for worker in engine.workers()}
        return {*turns, *self.app.desk.services.theater.tasks()}

    async def send(self, chat, bubble):
        if self.send_errors:
            raise self.send_errors.pop(0)
        self.sent.append(Sent(chat, bubble, next(self._ids), self.clock.now()))
        return self.sent[-1].platform_id

    async def poke(self, chat, person):
        self.pokes.append((chat, person.number))
        return True

    async def answer_request(self, kind, ticket, accept):
        self.answered_requests.append((kind, ticket, accept))

    async def set_avatar(self, picture):
        if self.send_errors:
            raise self.send_errors.pop(0)
        self.avatar = picture

    async def tell_operators(self, text):
        self.notices.append(text)

    def asking(self, prompt):
        pass

    def drafted(self, parts, trace, raw):
        pass

    def finished(self, trace):
        self.traces.append(trace)
