"""How long a well-used character takes to move: python -m benchmarks.moving"""

import asyncio
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from persona.app import open_app
from persona.core.home import Home
from persona.core.settings_loader import load_settings
from persona.operations.backup import back_up, restore
from persona.operations.bundle import export_bundle, import_bundle
from persona.operations.bundle.format import Bundle, write_bundle
from persona.operations.sync import Sync

MESSAGES, MEMORIES = 50_000, 5_000


def well_used():
    at = datetime(2026, 3, 10, tzinfo=UTC).isoformat()
    base = {"chat": "group:5001", "at": at, "person": "20001", "name": "阿青"}
    message = base | dict.fromkeys(("own", "addressed", "withheld", "digested"), False)
    memory = base | dict.fromkeys(("details", "teller", "involves", "source", "origin"), "")
    memory |= dict.fromkeys(("salience", "strength", "recalls"), 40)
    memory |= {"kind": "fact", "recalled_at": at, "superseded": False}
    said = "周末去海边看日落，顺便吃了第{}顿火锅"
    tables = {
        "messages": [message | {"id": f"{n:x}", "text": said.format(n)} for n in range(MESSAGES)],
        "memories": [memory | {"id": f"{n:x}", "gist": said.format(n)} for n in range(MEMORIES)],
    }
    files = {"PERSONA.md": "## 身份\n- 名字：小满\n".encode()}
    return write_bundle(Bundle("XIAOMAN-01", False, files, tables))


async def timed(name, work):
    task, start, stall = asyncio.create_task(work), time.perf_counter(), 0.0
    while not task.done():
        before = time.perf_counter()
        await asyncio.sleep(0.001)
        stall = max(stall, time.perf_counter() - before)
    task.result()
    print(f"{name:15}{time.perf_counter() - start:5.1f} s, longest stall {stall * 1000:.0f} ms")


async def main(folder):
    subprocess.run(["git", "init", "-q", "--bare", folder / "remote"], check=True)
    settings = load_settings({"PERSONA__SYNC__REMOTE": "remote", "PERSONA__SYNC__PEOPLE": "true"})
    async with open_app(settings, Home(folder), talking=False) as app:
        await timed("import", import_bundle(app.troupe, well_used()))
        await timed("export", export_bundle(app.parts, folder / "out.json", public=False))
        await timed("backup", back_up(app.parts, folder / "home.zip"))
        await timed("restore", restore(app.parts, folder / "home.zip"))
        sync = Sync(app.troupe)
        await timed("first push", sync.push(sync.local()[0]))
        await timed("nothing to push", sync.push_if_changed(sync.local()[0]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
