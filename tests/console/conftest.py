import pytest

from tests.support.console import Console


@pytest.fixture
async def console(tmp_path, model):
    console = await Console(tmp_path, model).start()
    yield console
    await console.stop()
