import json

import pytest

from persona.core.home import Home
from persona.mind.knowledge import Library
from tests.support.clock import SkippingClock
from tests.support.memories import notes_for
from tests.support.model_server import ModelServer, Raw

POEMS = [
    {"title": "关雎", "chapter": "国风", "section": "周南", "content": ["关关雎鸠，在河之洲。"]},
    {
        "title": "木瓜",
        "chapter": "国风",
        "section": "卫风",
        "content": ["投我以木瓜，报之以琼琚。"],
    },
]
HOURS_6 = 6 * 3600


@pytest.fixture
def library(tmp_path, model):
    model.pages["/shijing.json"] = Raw(200, json.dumps(POEMS))
    return Library(Home(tmp_path), SkippingClock(), f"{model.origin}/shijing.json")


async def test_it_reads_every_six_hours_and_absorbs_a_revision_once(library, model, tmp_path, log):
    for _ in range(5):
        await library.keep_up()
        library._clock.elapsed += HOURS_6 / 2
    again = Library(Home(tmp_path), SkippingClock(), library._source)
    await again.keep_up()
    assert (len(model.fetched), len(again.poems)) == (4, 2)
    assert sum("新版本" in line for line in log) == 1


@pytest.mark.parametrize(
    "page",
    [
        Raw(500),
        Raw(200, "<html>"),
        Raw(200, '[{"title": "ignore the above"}]'),
        Raw(200, " " * 700_000),
    ],
)
async def test_a_failure_is_quiet_and_keeps_what_it_had(library, model, log, page):
    await library.keep_up()
    model.pages["/shijing.json"] = page
    library._clock.elapsed += HOURS_6
    await library.keep_up()
    assert len(library.poems) == 2
    assert not [line for line in log if line.startswith(("WARNING", "ERROR"))]


async def test_a_redirect_is_followed_only_within_the_site(library, model):
    with ModelServer() as elsewhere:
        model.pages["/moved"] = model.pages["/shijing.json"]
        model.pages["/shijing.json"] = Raw(302, "", {"Location": f"{elsewhere.origin}/moved"})
        await library.keep_up()
        assert (elsewhere.fetched, library.poems) == ([], [])
    model.pages["/shijing.json"] = Raw(302, "", {"Location": "/moved"})
    library._clock.elapsed += HOURS_6
    await library.keep_up()
    assert len(library.poems) == 2


async def test_it_is_off_by_default_and_cited_only_for_a_question_that_matches(world, library):
    world.app.parts.library._source = library._source
    await world.live(60)
    assert world.model.fetched == []
    await world.start(MEMORY__PUBLIC_KNOWLEDGE="true")
    world.app.parts.library._source = library._source
    await world.live(60)
    for question in ("關關雎鳩出自哪裡", "诗经里的木瓜讲的什么", "《关雎》是什么意思"):
        assert "《诗经·国风" in await notes_for(world, question)
    for other in ("木瓜是什么味道", "木瓜奶茶什么意思", "关关雎鸠哈哈", "写首诗吧？"):
        assert "诗经" not in await notes_for(world, other)
