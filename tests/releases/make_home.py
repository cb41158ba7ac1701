"""Store a small home as this version makes it: once for a release, never to be changed.

python -m tests.releases.make_home 0.1.0
"""

import asyncio
import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from persona.operations.backup import back_up
from persona.operations.bundle import export_bundle
from persona.operations.new_home import add_member
from persona.operations.sleep import Sleeper
from tests.support.model_server import ModelServer
from tests.support.world import BAI, OTHER_GROUP, World, private

NIGHT = {"摘要": "阿青说了过敏的事", "未完": ["火车票买了没"], "日记": "今天群里挺热闹"}


async def live(world):
    add_member(world.home, "大雪", "DAXUE", "minimal")
    shutil.rmtree(world.home.of("DAXUE-01").character / "stickers")
    await world.start()
    await world.app.parts.memories.keep(None, "小满的老家在绍兴")
    world.model.say(
        "知道啦[[记住:阿青对花生过敏｜吃了起疹子]][[心想:得替她留心]][[心情:喜悦+30]]",
        "行吧[[提醒:明早八点｜起床赶火车]]",
        "我不说出去[[记住:阿青下个月辞职]]",
        "我是大雪",
    )
    await world.say("今天风好大", BAI)
    await world.ask("我对花生过敏")
    await world.ask("明早八点叫我")
    await world.ask("我下个月辞职", chat=private())
    for command in ("interject on", "greet on 节日", "date 生日 3月14日", "note 这是个爬山群"):
        await world.command(command)
    await world.command("memory follow on")
    await world.command("use 大雪", chat=OTHER_GROUP)
    await world.ask("你是谁", chat=OTHER_GROUP)
    world.model.otherwise = json.dumps(NIGHT)
    await Sleeper(world.app.parts).sleep()


async def make(target):
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        world = World(Path(folder), model)
        await live(world)
        await export_bundle(world.app.parts, target / "bundle.json", public=False)
        await back_up(world.app.parts, target / "backup.zip")
        await world.stop()
        shutil.copytree(world.home.character, target / "character")
        with closing(sqlite3.connect(world.home.data / "persona.db")) as database:
            database.execute("PRAGMA page_size=512")
            database.execute("VACUUM INTO ?", [str(target / "persona.db")])


if __name__ == "__main__":
    release = Path(__file__).parent / sys.argv[1]
    release.mkdir()
    asyncio.run(make(release))
