"""Getting memories into a `world`, and out of it."""

from persona.core.memory import LASTING, WORKING
from persona.store.memories import Selection
from persona.store.tables import metadata
from tests.support.world import GROUP, QING

DAY = 86400


async def teach(world, memory, who=QING, chat=GROUP, said="跟你说个事"):
    """Have the model keep something, and let the words scroll out of the history."""
    world.model.say(f"嗯哼{len(world.model.requests)}[[记住:{memory}]]")
    await world.ask(said, who, chat)
    await world.app.engine.reset(chat)


async def notes_for(world, text, who=QING, chat=GROUP):
    """The end of the prompt that a question gets."""
    await world.ask(text, who, chat)
    return world.prompt.rpartition("【现在】")[2]


async def stored(world, parts=None, **selection):
    selection.setdefault("kinds", LASTING | WORKING)
    return (await (parts or world.app.parts).memories.rows.select(Selection(**selection), 1000))[
        ::-1
    ]


async def everything_on_disk(world):
    await world.app.database.flush()
    files = (path for path in world.home.data.rglob("*") if path.is_file())
    found = b"".join(path.read_bytes() for path in files).decode(errors="ignore")
    for table in metadata.tables.values() if world.app.database.is_shared else ():
        found += str([tuple(row) for row in await world.app.database.read(table.select())])
    return found
