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

Job = Callable[[], Awaitable[None]]


class Schedule:
    def __init__(self, engine: Engine, weather: Weather) -> None:
        self._engine = engine
        self._jobs: list[tuple[Job, int]] = [
            (Alarm(engine).ring, 1),
            (self._keep_up, 60),
            (Initiative(engine, weather).look_around, 60),
            (self.tidy, 600),
        ]
        self._scheduler: Any = None
        self._failing: set[Job] = set()

    def start(self) -> None:
        from apscheduler.schedulers.asyncio import AsyncIOScheduler

        # By default a run that is a second late is skipped.
        defaults = {"misfire_grace_time": None, "coalesce": True}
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
        oldest = parts.clock.now() - timedelta(days=parts.settings.keep_messages_days)
        parts.transcripts.expire(oldest)
        parts.journal.expire(oldest)
        parts.guards.tidy()
        self._engine.rooms.release_idle()

    async def _keep_up(self) -> None:
        await self._engine.parts.database.look_for_outside_changes()
        await self._engine.parts.budget.refresh()

    async def _run(self, job: Job) -> None:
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
