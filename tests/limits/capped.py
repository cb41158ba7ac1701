"""Runs each trial in a child of its own, under a cap on memory and CPU time. Linux only.

python -m tests.limits.capped [TRIAL…]
"""

import json
import os
import re
import resource
import sys
import tempfile
import traceback
from pathlib import Path

from tests.limits.trials import TRIALS

EXTRA_MEGABYTES, CPU_SECONDS = 512, 20


def run_capped(trial):
    held = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    resource.setrlimit(resource.RLIMIT_DATA, (held + EXTRA_MEGABYTES * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
    try:
        trial()
    except BaseException:  # noqa: BLE001
        print(trial.__name__, traceback.format_exc()[-1500:], file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)


def main(names):
    for name in names or TRIALS:
        with tempfile.TemporaryDirectory() as home:
            if (child := os.fork()) == 0:
                os.chdir(home)
                run_capped(TRIALS[name])
            _, status, used = os.wait4(child, 0)
        cost = {"cpu": round(used.ru_utime + used.ru_stime, 2), "peak_mb": used.ru_maxrss // 1024}
        print(json.dumps({"trial": name, "status": status} | cost), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
