"""Builds every part once and wires them together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from random import Random

from persona.character import CharacterFiles
from persona.conversation.engine import Engine
from persona.conversation.faculties import Faculties
from persona.conversation.parts import Observer, Parts
from persona.conversation.review import build_linter
from persona.core.clock import Clock, SystemClock
from persona.core.home import Home
from persona.core.log import logger
from persona.core.settings import Settings
from persona.llm.model import Model
from persona.llm.providers import resolve_endpoints
from persona.mind.thoughts import Thoughts
from persona.mind.time_sense import TimeSense
from persona.operations.housekeeping import keep_tidy, tidy
from persona.store.database import Database
from persona.store.journal import Journal
from persona.store.transcripts import Transcripts

DEFAULT_CHARACTER = "default"


@dataclass(frozen=True)
class App:
    parts: Parts
    database: Database
    engine: Engine


def build_faculties(settings: Settings) -> Faculties:
    return Faculties([TimeSense(settings.zone), Thoughts()])


@asynccontextmanager
async def open_app(
    settings: Settings,
    home: Home,
    *,
    talking: bool = True,
    clock: Clock | None = None,
    rng: Random | None = None,
    observer: Observer | None = None,
) -> AsyncIterator[App]:
    """An app that is not `talking` is for looking at: it needs no model and does no chores."""
    clock = clock or SystemClock()
    async with AsyncExitStack() as stack:
        endpoints = resolve_endpoints(settings.llm) if talking else []
        models = [Model(endpoint, settings.llm, clock) for endpoint in endpoints]
        for model in models:
            stack.push_async_callback(model.close)
        url = settings.database_url.get_secret_value() if settings.database_url else None
        database = await Database.open(url, home, clock)
        stack.push_async_callback(database.close)
        parts = Parts(
            settings=settings,
            clock=clock,
            rng=rng or Random(),
            files=CharacterFiles(home, settings.fallback_persona),
            faculties=build_faculties(settings),
            models=models,
            linter=build_linter(settings.speech),
            transcripts=Transcripts(database, DEFAULT_CHARACTER),
            journal=Journal(database, DEFAULT_CHARACTER),
            observer=observer,
        )
        engine = Engine(parts)
        stack.push_async_callback(engine.close)
        if talking:
            parts.files.read()  # so that the log shows what is wrong with them before anyone speaks
            await _mention_retention(parts)
            tidy(parts, engine)
            await database.flush()
            stack.callback(asyncio.create_task(keep_tidy(parts, engine)).cancel)
        yield App(parts, database, engine)


async def _mention_retention(parts: Parts) -> None:
    if not await parts.journal.latest(1):
        logger.info(
            "角色听到的聊天原文会在本机保留 {} 天，回答时最近的几十条会发给模型的服务商。"
            "天数由 PERSONA__KEEP_MESSAGES_DAYS 设置",
            parts.settings.keep_messages_days,
        )
