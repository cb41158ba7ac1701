import itertools

import pytest

from tests.support.moving import empty_home, live_in


@pytest.fixture
async def lived(world):
    return await live_in(world)


@pytest.fixture
async def elsewhere(tmp_path_factory, model):
    """Call it with settings for an app in an empty folder."""
    folder, numbers, worlds = tmp_path_factory.mktemp("elsewhere"), itertools.count(), []

    async def start(**settings):
        worlds.append(await empty_home(folder / str(next(numbers)), model, **settings))
        return worlds[-1]

    yield start
    for world in worlds:
        await world.stop()
