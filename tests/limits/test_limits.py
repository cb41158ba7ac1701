import json
import subprocess
import sys

import pytest

from tests.limits.trials import TRIALS
from tests.support.process import clean_environment


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_every_limit_holds_under_a_cap_on_memory_and_time(pytestconfig):
    run = subprocess.run(
        [sys.executable, "-m", "tests.limits.capped"],
        cwd=pytestconfig.rootpath,
        env=clean_environment(),
        capture_output=True,
        encoding="utf-8",
    )
    held = [
        each["trial"] for each in map(json.loads, run.stdout.splitlines()) if not each["status"]
    ]
    assert held == list(TRIALS), run.stderr
