"""What any release has stored opens, whole, in this one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from persona.core.memory import LASTING, WORKING
from persona.operations.backup import restore
from persona.operations.bundle import import_bundle
from persona.store.states import State
from tests.support.memories import notes_for, stored
from tests.support.moving import exported
from tests.support.world import GROUP, OTHER_GROUP, private

RELEASES = [path.parent for path in sorted(Path(__file__).parent.glob("*/bundle.json"))]

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


async def move_in(world, release, how):
    await world.stop()
    shutil.rmtree(world.home.character)
    shutil.rmtree(world.home.data)
    if how == "database":
        shutil.copytree(release / "character", world.home.character)
        world.home.data.mkdir()
        shutil.copy(release / "persona.db", world.home.data)
    await world.start()
    if how == "bundle":
        await import_bundle(world.app.troupe, (release / "bundle.json").read_bytes())
    elif how == "backup":
        await restore(world.app.parts, release / "backup.zip")


@pytest.mark.parametrize("how", ["database", "bundle", "backup"])
async def test_the_character_goes_on_where_it_left_off(world, log, release, how):
    await move_in(world, release, how)
    assert len(await stored(world, kinds=LASTING | WORKING)) == 9
    assert "插话：开" in await world.command("status")
    assert "3月14日" in await world.command("date")
    assert "起疹子" in await notes_for(world, "我对什么过敏")
    for kept in ("名字：小满", "老白：今天风好大", "这是个爬山群", "阿青说了过敏的事"):
        assert kept in world.prompt
    assert "辞职" not in world.prompt
    assert "绍兴" in await notes_for(world, "你老家在哪", chat=private())
    assert "起疹子" in await notes_for(world, "我对什么过敏", chat=private())
    await world.ask("你是谁", chat=OTHER_GROUP)
    assert ("名字：大雪" in world.prompt) == (how != "bundle")
    world.set_time("03-11 08:00")
    await world.live(60)
    assert [sent.chat for sent in world.sent if "@阿青" in sent.bubble.text] == [GROUP]
    assert not [line for line in log if line.startswith(("WARNING", "ERROR"))]


async def test_no_row_or_field_of_the_bundle_is_lost(world, release):
    await move_in(world, release, "bundle")
    then, now = (
        json.loads((release / "bundle.json").read_bytes()),
        json.loads(await exported(world)),
    )
    assert now["files"] == then["files"]
    for table, rows in then["tables"].items():
        for old, new in zip(rows, now["tables"][table], strict=True):
            assert old.items() <= new.items()


async def test_every_stored_document_is_still_understood(world, release):
    await move_in(world, release, "database")
    kinds = {kind.key: kind for kind in State.__subclasses__()}
    with closing(sqlite3.connect(world.home.data / "persona.db")) as database:
        documents = database.execute("SELECT name, value FROM states").fetchall()
    assert len({name for name, _ in documents}) >= 8
    for name, value in documents:
        assert (
            json.loads(value).keys() <= kinds[name].model_validate_json(value).model_dump().keys()
        )
    assert len(await world.stored_traces()) >= 4
