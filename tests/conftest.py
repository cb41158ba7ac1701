from pathlib import Path

import pytest
from hypothesis import settings
from loguru import logger

from tests.support.model_server import ModelServer
from tests.support.postgres import PostgresServer
from tests.support.process import BotProcess, write_character
from tests.support.terminal import Terminal
from tests.support.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--faults", type=int, default=0, help="how many, in a long fault run")
    parser.addoption("--fault-seed", type=int, default=1)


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


@pytest.fixture
def bot(tmp_path, model):
    """A home with a character in it, and a process that is not started yet."""
    write_character(tmp_path)
    process = BotProcess(tmp_path, model)
    yield process
    process.kill()


@pytest.fixture(scope="session")
def postgres_server():
    """A test may `stop`, `start` or `restart` it."""
    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty PostgreSQL database."""
    url = postgres_server.new_database()
    yield url
    postgres_server.drop_database(url)


@pytest.fixture
def store(request):
    """The settings that choose `world`'s database: SQLite, unless marked `both_databases`."""
    on_postgres = getattr(request, "param", None) == "postgres"
    return {"DATABASE_URL": request.getfixturevalue("postgres")} if on_postgres else {}


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    if "store" in metafunc.fixturenames and marked("both_databases") and not marked("sqlite_only"):
        metafunc.parametrize("store", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
async def world(tmp_path, model, store):
    world = await World(tmp_path, model).start(**store)
    yield world
    await world.stop()


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Call it with a command's arguments. Its home starts empty."""
    return Terminal(tmp_path, monkeypatch, capsys)
