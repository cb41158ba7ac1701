"""The real command line with time running fast, which also writes down what it is holding."""

import asyncio
import json
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from persona.cli import main
from persona.core.clock import SystemClock
from persona.operations.schedule import Schedule

SPEED = 144
"""Ten minutes are a day."""
GAUGES_FILE = "gauges.json"
HURRIED_COMMAND = (sys.executable, __file__)
_TIDYING_INTERVAL = 600


def hurry_the_clock():
    started, evening = time.monotonic(), datetime(2026, 3, 11, 12, tzinfo=UTC)
    SystemClock.monotonic = lambda _: (time.monotonic() - started) * SPEED
    SystemClock.now = lambda clock: evening + timedelta(seconds=clock.monotonic())
    SystemClock.sleep = lambda _, seconds: asyncio.sleep(seconds / SPEED)


def hurry_the_schedule():
    add_job, launch = AsyncIOScheduler.add_job, Schedule._launch

    def add_hurried_job(scheduler, tick, trigger, arguments):
        trigger.interval = max(trigger.interval / SPEED, timedelta(seconds=1))
        return add_job(scheduler, tick, trigger, arguments)

    async def launch_with_gauges(schedule, interval):
        if interval == _TIDYING_INTERVAL:  # just before it, when the most is held
            write_gauges(schedule._troupe)
        await launch(schedule, interval)

    AsyncIOScheduler.add_job, Schedule._launch = add_hurried_job, launch_with_gauges


def write_gauges(troupe):
    gauges = {
        "tasks": len(asyncio.all_tasks()),
        "chats": sum(len(list(engine.rooms)) for engine in troupe.everyone()),
        "objects": sys.getallocatedblocks(),
    }
    Path(f"{GAUGES_FILE}.new").write_text(json.dumps(gauges))
    Path(f"{GAUGES_FILE}.new").replace(GAUGES_FILE)


if __name__ == "__main__":
    hurry_the_clock()
    hurry_the_schedule()
    main()
