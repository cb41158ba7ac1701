"""The work that recurs. Each job reads the injected clock and the store to see what is due."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta

from persona.conversation.engine import Engine
from persona.core.errors import StoreError
from persona.core.log import log_failure, logger
from persona.mind.weather import Weather
from persona.operations.alarm import Alarm
from persona.operations.drift import DriftWatch
from persona.operations.initiative import Initiative
from persona.operations.qq_avatar import AvatarRequests
from persona.operations.sleep import Sleeper
from persona.operations.snapshots import FileWatch
from persona.operations.sync import BackgroundSync
from persona.operations.troupe import Troupe

Job = Callable[[], Awaitable[object]]

_INTERVALS = (1, 15, 60, 600)  # seconds


class Schedule:
    def __init__(self, troupe: Troupe, weather: Weather) -> None:
        self._troupe = troupe
        self._common = troupe.common
        self._weather = weather
        self._shared: list[tuple[Job, int]] = [
            (self._common.database.recover, 15),
            (troupe.accounts.keep_locks, 1),
            (self._follow_others, 1),
            (AvatarRequests(troupe).set_avatar_if_asked, 15),
            (self._keep_up, 60),
            (self._read_up, 15),
            (self.tidy, 600),
            (BackgroundSync(troupe).push_if_due, 60),
        ]
        self._own: dict[Engine, list[tuple[Job, int]]] = {}
        self._stop_ticking: Callable[[], None] | None = None
        self._running: dict[Job, asyncio.Task[None]] = {}
        self._failing: set[Job] = set()

    def start(self) -> None:
        from persona.operations.ticker import Ticker  # only a bot that serves needs APScheduler

        self._stop_ticking = Ticker(self._launch, _INTERVALS).stop

    async def stop(self) -> None:
        if self._stop_ticking:
            self._stop_ticking()
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def run_all(self) -> None:
        """What the scheduler does over time, at once."""
        for job, _ in self._jobs():
            await self._run(job)

    async def tidy(self) -> None:
        now, days = self._common.clock.now(), self._common.settings.keep_messages_days
        self._common.guards.tidy()
        for engine in self._troupe.everyone():
            engine.parts.transcripts.expire(now - timedelta(days=days))
            engine.parts.journal.expire(now - timedelta(days=max(days, 1)))
            engine.parts.memories.shelves.release_idle()
            for chat in engine.rooms.release_idle():
                self._troupe.release(chat)

    def _jobs_of(self, engine: Engine) -> list[tuple[Job, int]]:
        sleeper = Sleeper(engine.parts)
        return [
            (Alarm(engine).ring, 1),
            (Initiative(engine, self._troupe, self._weather).look_around, 60),
            (sleeper.summarise, 15),
            (sleeper.sleep_if_due, 60),
            (engine.parts.memories.embed_missing, 15),
            (FileWatch(engine.parts.home, engine.parts.clock).keep_edits, 15),
            (DriftWatch(engine.parts).check_if_due, 600),
        ]

    def _jobs(self) -> list[tuple[Job, int]]:
        engines = self._troupe.everyone()
        self._own = {each: self._own.get(each) or self._jobs_of(each) for each in engines}
        return [*self._shared, *(entry for jobs in self._own.values() for entry in jobs)]

    async def _launch(self, interval: int) -> None:
        """Each job is a task of its own, so that a long sleep holds up no reminder."""
        self._running = {job: task for job, task in self._running.items() if not task.done()}
        for job, seconds in self._jobs():
            if seconds == interval and job not in self._running:
                self._running[job] = asyncio.create_task(self._run(job))

    async def _follow_others(self) -> None:
        if self._common.database.is_shared:
            await self._common.database.look_for_outside_changes()

    async def _keep_up(self) -> None:
        self._troupe.look_again()
        await self._common.database.look_for_outside_changes()
        await self._common.budget.refresh()

    async def _read_up(self) -> None:
        if self._common.settings.memory.public_knowledge:
            await self._common.library.keep_up()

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
