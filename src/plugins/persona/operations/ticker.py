"""APScheduler's intervals, made to outlast a setting of the machine's clock.

Left alone, it stops for as long as the clock was set back, and after a step forward it counts
every missed run while the event loop waits.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.interval import IntervalTrigger

_WATCH_SECONDS = 2


class _FromNow(IntervalTrigger):  # type: ignore[misc]
    def get_next_fire_time(self, _previous: datetime | None, now: datetime) -> datetime:
        return now + self.interval  # type: ignore[no-any-return]


class Ticker:
    def __init__(self, tick: Callable[[int], Awaitable[None]], intervals: Iterable[int]) -> None:
        """From now on `tick` is called with each interval, in seconds, as often as that says."""
        # By default a run that is a second late is skipped.
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        for seconds in intervals:
            self._scheduler.add_job(tick, _FromNow(seconds=seconds, timezone=UTC), [seconds])
        self._scheduler.start()
        self._watch()

    def stop(self) -> None:
        self._watching.cancel()
        self._scheduler.pause()  # shutting down takes effect only on the loop's next round
        self._scheduler.shutdown(wait=False)

    def _watch(self) -> None:
        now = datetime.now(UTC)
        for job in self._scheduler.get_jobs():
            if job.next_run_time > now + job.trigger.interval:
                job.reschedule(job.trigger)
        self._watching = asyncio.get_running_loop().call_later(_WATCH_SECONDS, self._watch)
