"""The inner life in the whole app: what turns leave behind, and what the operator sees of it."""

import pytest

from persona.core.trace import Reason
from persona.mind.emotion import Emotion
from persona.mind.growth import Leanings
from persona.mind.growth.ledger import Ledger
from persona.mind.relations import Bond
from persona.operations.checkup import check_continuity
from persona.operations.growth import anchors_of, growth_of
from persona.operations.moods import audit_moods, mood_over_time, moods
from persona.operations.relations import as_mermaid, relations, set_relation
from persona.store.tables import states
from tests.support.world import BAI, GROUP, OTHER_GROUP, QING, private

HOUR, DAY = 3600, 86400
OURS = {"relation", "feelings", "modesty", "growth", "leanings", "anchors"}


async def sleep(world):
    for chat in (GROUP, private()):
        await world.app.parts.faculties.sleep(chat, world.clock.now())


async def rows(world):
    await world.app.database.flush()
    return await world.app.database.read(states.select())


@pytest.mark.both_databases
async def test_a_quarrel_stays_in_its_chat_and_a_reset_ends_it(world):
    world.model.say("哼[[心情:愤怒+60]]", "你再说[[心情:愤怒+60]]")
    assert await world.ask("你真是个废物") == ["哼"]
    await world.ask("说你呢")
    await world.ask("在吗", chat=OTHER_GROUP)
    assert "生气" not in world.prompt
    await world.ask("还在吗")
    assert "叫人叫全名" in world.prompt
    assert any(label.startswith("心情（模拟）：愤怒") for label in world.traces[-1].labels)
    await world.command("reset")
    await world.ask("重来")
    assert "生气" not in world.prompt


async def test_a_private_bond_does_not_show_in_a_group(world):
    await set_relation(world.app.parts, private(), bond=Bond.PARTNER, closeness=80, address="宝")
    await world.ask("在吗", chat=private())
    assert "对方是恋人：称呼用「宝」" in world.prompt
    await world.ask("在吗")
    assert ("还不熟" in world.prompt, "恋人" in world.prompt) == (True, False)


async def test_contact_takes_words_from_both(world):
    world.model.say("[[沉默]]", "老白啊，好久没见")
    await world.ask("在吗", BAI)
    await world.say("我路过", BAI, OTHER_GROUP)
    await world.ask("老白最近咋样")
    assert [node.person for node in await relations(world.app.parts)] == [QING.number]


@pytest.mark.parametrize(
    ("bond", "initiative", "days"),
    [(Bond.STRANGER, 50, 7), (Bond.FAMILY, 50, 3), (Bond.STRANGER, 80, 5), (Bond.PARTNER, 80, 2)],
)
async def test_a_check_in_waits_as_long_as_the_bond_and_the_leaning_say(
    world, bond, initiative, days
):
    parts = world.app.parts
    await set_relation(parts, private(), bond=bond, closeness=60 * (bond is not Bond.STRANGER))
    parts.states.put(Leanings(initiative=initiative), None)
    await world.command("greet on 关心", chat=private())
    await world.ask("回头聊", chat=private())
    await world.wait((days - 0.2) * DAY)
    assert await world.live(HOUR, step=HOUR) == []
    await world.live(0.6 * DAY, step=HOUR)
    assert world.traces[-1].reason is Reason.CHECK_IN
    assert f"你们有 {days} 天没聊了" in world.prompt


async def test_the_audit_shows_a_model_that_is_always_pleased(world):
    world.model.otherwise = lambda _: f"第{len(world.model.requests)}句[[心情:喜悦+10]]"
    for number in range(20):
        await world.ask(f"你真是个废物{number}")
        await world.wait(HOUR / 2)
    audit = await audit_moods(world.app.parts)
    assert (audit.moves, audit.pleasant_share, audit.attacks_enjoyed) == (20, 1, 20)
    assert "偏爱" in audit.verdict
    joy = [point.levels[Emotion.JOY] for point in await mood_over_time(world.app.parts, GROUP)]
    assert (len(joy), joy[0] < joy[-2] > joy[-1]) == (11, True)
    assert [mood.showing for mood in await moods(world.app.parts)] == [[Emotion.JOY]]


@pytest.mark.both_databases
async def test_erasing_a_person_leaves_nothing_of_them(world):
    world.model.otherwise = lambda _: f"第{len(world.model.requests)}句[[心情:羞愧+40]]"
    for chat in (GROUP, private()) * 2:
        await world.ask("以后叫我青青吧", chat=chat)
    await sleep(world)
    assert "青青" in str(await rows(world))
    await world.command("forget")
    await world.command("forget confirm")
    left = [row for row in await rows(world) if row.name in OURS]
    assert {"feelings", "growth", "anchors"} <= {row.name for row in left}
    assert not any(trace in str(left) for trace in ("青", QING.number))


async def test_switched_off_it_says_and_stores_nothing(world):
    await world.start(SWITCHED_OFF='["relations", "feelings", "modesty", "modes", "growth"]')
    world.set_time("09-25 02:00")
    world.model.say("哼[[心情:羞愧+60]]")
    await world.ask("你记错了")
    await sleep(world)
    assert not any(words in world.prompt for words in ("心情", "不熟", "有意见"))
    assert not OURS & {row.name for row in await rows(world)}


@pytest.mark.both_databases
async def test_growth_is_counted_from_turns_and_a_second_sleep_adds_nothing(world):
    for _ in range(3):
        await world.ask("早")
        await world.ask("早啊", BAI)
        await world.wait(DAY)
    await sleep(world)
    grown, stored = await growth_of(world.app.parts), await rows(world)
    assert (grown.experience, grown.level, grown.streak, grown.revision) == (24, 2, 3, 1)
    assert list(grown.milestones) == ["第一次回话", "连续聊了 3 天"]
    assert grown.leanings["warmth"] > 50
    await world.wait(HOUR)
    await sleep(world)
    assert (await growth_of(world.app.parts), await rows(world)) == (grown, stored)
    await world.wait(40 * DAY)
    await world.start()
    assert (await growth_of(world.app.parts)).experience == 24


async def test_a_marked_leaning_tunes_the_tone_unless_the_moment_asks_for_more(world):
    world.app.parts.states.put(Leanings(playfulness=70), None)
    await world.ask("在吗")
    assert "有梗可以顺手接" in world.prompt
    await world.ask("你记错了")
    assert "有梗" not in world.prompt


@pytest.mark.both_databases
async def test_the_anchor_is_verified_at_start(world, log):
    await world.ask("早")
    await sleep(world)
    await world.start(LLM__MODEL="another")
    assert any("锚点对得上" in line for line in log)
    world.app.parts.states.remove(Ledger, None)
    await world.start()
    assert any(line.startswith("WARNING") and "成长记录倒退了" in line for line in log)
    assert [check.state for check in await check_continuity(world.app.parts)] == ["warning"]
    assert len(await anchors_of(world.app.parts)) == 1


async def test_a_nickname_is_only_text_in_the_graph(world):
    await world.ask("在吗", QING._replace(name='a"-->b;%%`'))
    drawn = as_mermaid("小满", await relations(world.app.parts))
    assert 'p0["a#34;#45;#45; b#59;#37;#37;#96;"]' in drawn


async def test_an_exit_is_one_reply_until_shame_is_stirred_again(world):
    world.model.say("哼[[心情:羞愧+60]]", "没有", "才没有", "火锅", "别说了[[心情:羞愧+20]]")
    exits = []
    for text in ("夸你", "脸红了", "真的红了", "吃什么", "又夸你", "又红了", "喝什么"):
        await world.ask(text, chat=private())
        exits.append("这回" in world.prompt.rpartition("【现在】")[2])
    assert (sum(exits[:5]), exits[5:]) == (1, [True, False])
