import asyncio
from datetime import datetime, timedelta

import apscheduler.schedulers.base
import pytest

from persona.operations import ticker
from tests.support.model_server import PATIENCE


@pytest.mark.parametrize("step", [timedelta(hours=-8), timedelta(days=56 * 365)])
async def test_it_goes_on_after_the_machines_clock_is_set(monkeypatch, step):
    class Set(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + step

    monkeypatch.setattr(ticker, "_WATCH_SECONDS", 0.01)
    ticks = asyncio.Queue()
    ticking = ticker.Ticker(ticks.put, [0.02])
    try:
        await asyncio.wait_for(ticks.get(), PATIENCE)
        for module in (ticker, apscheduler.schedulers.base):
            monkeypatch.setattr(module, "datetime", Set)
        for _ in range(3):
            assert await asyncio.wait_for(ticks.get(), PATIENCE) == 0.02
    finally:
        ticking.stop()
