"""The real command line, with a clock that a test sets by writing a file in its home."""

import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import persona.app
from persona.cli import main
from persona.core.clock import SystemClock

CLOCK_FILE = "clock.txt"
TIMED_COMMAND = (sys.executable, __file__)


def set_clock(home, moment):
    """From now on, time in that home runs from `moment`."""
    draft = Path(home) / f"{CLOCK_FILE}.new"
    draft.write_text(str(moment.timestamp() - time.time()))
    draft.replace(Path(home) / CLOCK_FILE)


class FileClock(SystemClock):
    def now(self):
        return datetime.now(UTC) + timedelta(seconds=float(Path(CLOCK_FILE).read_text()))


if __name__ == "__main__":
    persona.app.SystemClock = FileClock
    main()
