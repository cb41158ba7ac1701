from pathlib import Path

import pytest
from hypothesis import settings
from loguru import logger

from tests.support.model_server import ModelServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def shared():
    """Public samples and evaluation sets, kept beside the project because of their licences."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared folder beside the project")
    return folder


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def log():
    """Every line logged during the test."""
    lines = []
    sink = logger.add(lines.append, format="{level} {message}")
    yield lines
    logger.remove(sink)
