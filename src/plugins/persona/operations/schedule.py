"""The work that recurs. Each job reads the injected clock and the store to see what is due."""

from collections.abc import Awaitable, Callable
from datetime import UTC, timedelta
from typing import Any

from persona.conversation.engine import Engine
from persona.core.errors import StoreError
from persona.core.log import log_failure, logger
from persona.mind.weather import Weather
from persona.operations.alarm import Alarm
from persona.operations.initiative import Initiative
from persona.operations.sleep import Sleeper

Job = Callable[[], Awaitable[None]]


class Schedule:
    def __init__(self, engine: Engine, weather: Weather) -> None:
        self._engine = engine
        sleeper = Sleeper(engine.parts)
        self._jobs: list[tuple[Job, int]] = [
            (Alarm(engine).ring, 1),
            (self._keep_up, 60),
            (Initiative(engine, weather).look_around, 60),
            (sleeper.summarise, 15),
            (sleeper.sleep_if_due, 60),
            (self._read_up, 30),
            (self.tidy, 600),
        ]
        self._scheduler: Any = None
        self._running: set[Job] = set()
        self._failing: set[Job] = set()

    def start(self) -> None:
        from apscheduler.schedulers.asyncio import AsyncIOScheduler

        # By default a run that is a second late is skipped.
        defaults = {"misfire_grace_time": None, "coalesce": True, "max_instances": 2}
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults=defaults)
        for job, seconds in self._jobs:
            self._scheduler.add_job(self._run, "interval", [job], seconds=seconds)
        self._scheduler.start()

    def stop(self) -> None:
        if self._scheduler:
            self._scheduler.shutdown(wait=False)

    async def run_all(self) -> None:
        """What the scheduler does over time, at once."""
        for job, _ in self._jobs:
            await self._run(job)

    async def tidy(self) -> None:
        parts = self._engine.parts
        now, days = parts.clock.now(), parts.settings.keep_messages_days
        parts.transcripts.expire(now - timedelta(days=days))
        parts.journal.expire(now - timedelta(days=max(days, 1)))
        parts.memories.shelves.release_idle()
        parts.guards.tidy()
        self._engine.rooms.release_idle()

    async def _keep_up(self) -> None:
        await self._engine.parts.database.look_for_outside_changes()
        await self._engine.parts.budget.refresh()

    async def _read_up(self) -> None:
        parts = self._engine.parts
        if parts.settings.memory.public_knowledge:
            await parts.library.keep_up()
        if parts.settings.memory.to_model:
            await parts.memories.embed_missing()

    async def _run(self, job: Job) -> None:
        if job in self._running:  # skipped here, because the scheduler would warn of it
            return
        self._running.add(job)
        try:
            await job()
        except StoreError as error:
            if job not in self._failing:
                logger.error("定时任务 {} 先跳过：{}", job.__name__, error)
            self._failing.add(job)
        except Exception as error:  # noqa: BLE001
            if job not in self._failing:
                log_failure(f"定时任务 {job.__name__} 出错了", error)
            self._failing.add(job)
        else:
            self._failing.discard(job)
        finally:
            self._running.discard(job)
