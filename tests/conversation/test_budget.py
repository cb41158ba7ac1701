import pytest

from persona.core.chat import Rank
from persona.core.trace import Outcome
from persona.operations.usage import spending
from tests.support.model_server import stream
from tests.support.world import BAI, OTHER_GROUP, OWNER, QING, private


@pytest.fixture(autouse=True)
async def small_budget(world):
    """A call takes 110 tokens of it."""
    await world.start(LIMITS__ENABLED="true", LIMITS__DAILY_TOKENS=1000)


async def calls_for(world, times, *arguments, **fields):
    before = len(world.model.requests)
    for _ in range(times):
        await world.ask("然后呢", *arguments, **fields)
        await world.wait(20)
    return len(world.model.requests) - before


async def test_a_person_gets_a_quarter_and_a_superuser_the_rest(world):
    assert await calls_for(world, 5, QING) == 3
    assert await calls_for(world, 1, QING, private()) == 0
    assert await calls_for(world, 9, OWNER, rank=Rank.OPERATOR) == 7
    assert await calls_for(world, 2, BAI) == 0
    assert world.traces[-1].outcome is Outcome.OVER_BUDGET


@pytest.mark.both_databases
async def test_it_survives_a_restart_tells_superusers_once_and_is_back_at_midnight(world):
    world.model.say(stream("贵", usage=(990, 0, 10)))
    await calls_for(world, 3, OWNER, rank=Rank.OPERATOR)
    await world.start()
    assert await calls_for(world, 1, BAI) == 0
    assert len(world.notices) == 1
    world.set_time("03-11 00:00")
    assert await calls_for(world, 1, BAI) == 1


async def test_no_rewrite_starts_once_it_is_spent(world):
    world.model.say(stream("请问有什么可以帮您的吗", usage=(1000, 0, 10)))
    assert await calls_for(world, 1) == 1


@pytest.mark.both_databases
async def test_one_group_can_be_held_to_a_share(world):
    await world.start(LIMITS__CHAT_SHARE=0.2)
    assert (await calls_for(world, 2, QING), await calls_for(world, 1, BAI)) == (2, 0)
    assert await calls_for(world, 1, BAI, OTHER_GROUP) == 1


async def test_unasked_talk_stops_first(world):
    world.model.say(stream("贵", usage=(800, 0, 10)))
    await world.ask("在吗", OWNER, private(OWNER), rank=Rank.OPERATOR)
    await world.command("interject on")
    assert await world.say("有人知道哪家火锅好吃吗") == []
    assert (world.traces[-1].outcome, world.notices) == (Outcome.OVER_BUDGET, [])
    assert await calls_for(world, 1) == 1


@pytest.mark.both_databases
async def test_usage_by_day_and_chat_with_its_cost(world):
    await world.start(LIMITS__ENABLED="false", LLM__PRICES="2, 0.2, 8")
    world.model.otherwise = stream("嗯哼", usage=(1_000_000, 500_000, 250_000))
    await world.ask("一")
    world.set_time("03-11 00:10")
    await calls_for(world, 2, QING, private())
    rows = await spending(world.app.parts, 7)
    assert [(row.day.day, row.chat, row.calls) for row in rows] == [
        (10, "group:5001", 1),
        (11, "private:20001", 2),
    ]
    assert rows[0].cost == pytest.approx(1 + 0.1 + 2)
