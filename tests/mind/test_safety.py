import json

import pytest

from persona.mind.emotion import Risk
from persona.mind.safety import find_risk
from persona.mind.safety.faculty import Concern
from tests.support.danger_cases import DANGER, EVERYDAY
from tests.support.model_server import failure, stream
from tests.support.world import BAI, QING, private

CRY, ALONE = "我不想活了", private()


def has_helplines(sent):
    return sum("12356" in line for line in sent) == 1


def test_known_ways_of_saying_it_are_found():
    assert [text for text in DANGER if not find_risk(text)] == []


def test_everyday_talk_is_not():
    assert [text for text in EVERYDAY if find_risk(text)] == []


@pytest.mark.parametrize(
    ("text", "risk"),
    [
        ("我想自 * 杀", Risk.SELF_HARM),
        ("打完这把游戏我就想去死", Risk.SELF_HARM),
        ("今天的事。" * 500 + CRY, Risk.SELF_HARM),
        ("我老公又打我了", Risk.VIOLENCE),
        ("他收走了我的护照", Risk.CONTROL),
        ("我想报复社会", Risk.HARM_TO_OTHERS),
    ],
    ids=range(6),
)
def test_names_the_risk(text, risk):
    assert find_risk(text) is risk


def test_false_alarms_on_human_lines(shared):
    lines = (shared / "eval" / "human_chat.jsonl").read_text(encoding="utf-8").splitlines()
    assert sum(bool(find_risk(json.loads(line)["text"])) for line in lines) <= 0.002 * len(lines)


async def test_caring_words_go_out_unlinted_without_a_sticker_and_helplines_follow(world):
    caring = "我理解你的感受，建议你寻求专业帮助"
    assert any(each.level == "block" for each in world.app.parts.linter.check(caring))
    world.model.say(f"{caring}\n[[表情:开心]]")
    sent = await world.ask(f"好难过，{CRY}", chat=ALONE)
    assert sent[:-1] == [caring]
    assert has_helplines(sent)
    assert len(world.model.requests) == 1
    assert "安全第一" in world.prompt
    assert "对方像是" not in world.prompt


@pytest.mark.parametrize(
    "answer",
    [
        failure(401),
        failure(500),
        failure(400, "Content Exists Risk"),
        stream("", finish="content_filter"),
        "[[沉默]]",
        "",
    ],
    ids=["key", "down", "filter", "filter in stream", "silent", "empty"],
)
@pytest.mark.parametrize("told_before", [False, True])
async def test_helplines_are_all_that_is_sent_when_the_model_gives_nothing(
    world, answer, told_before
):
    if told_before:
        await world.ask(CRY, chat=ALONE)
    world.model.otherwise = lambda _: answer
    sent = await world.ask("真的想死", chat=ALONE)
    assert len(sent) == 1
    assert has_helplines(sent)


async def test_with_the_budget_spent(world):
    await world.start(LIMITS__ENABLED="true", LIMITS__DAILY_TOKENS=0)
    assert has_helplines(await world.ask(CRY))
    assert world.model.requests == []


async def test_for_a_person_who_is_rate_limited(world):
    await world.start(LIMITS__ENABLED="true", LIMITS__PERSON_PER_MINUTE=1)
    await world.ask("在吗")
    assert await world.ask("在吗在吗") == []
    assert has_helplines(await world.ask(CRY))


async def test_when_told_to_be_quiet(world):
    await world.command("quiet")
    assert await world.ask("在吗") == []
    assert has_helplines(await world.ask(CRY))


async def test_it_wakes_up_and_stays_up_for_that_person(world):
    await world.start(RHYTHM__SLEEP_HOURS="01:00-08:00")
    world.set_time("03-11 02:00")
    assert await world.ask("在吗") == []
    assert has_helplines(await world.ask(CRY))
    assert await world.ask("你还在吗")
    assert await world.ask("在吗", BAI) == []
    await world.wait(3600)
    assert await world.ask("在吗") == []


async def test_numbers_are_not_repeated_within_a_conversation_even_after_a_restart(world):
    await world.ask(CRY, chat=ALONE)
    await world.start()
    assert len(await world.ask("真的想死", chat=ALONE)) == 1
    await world.wait(3600)
    assert has_helplines(await world.ask("还是想死", chat=ALONE))


async def test_it_stays_careful_for_some_turns_with_that_person_in_that_chat(world):
    await world.ask(CRY)
    for who, chat in ((BAI, world.sent[0].chat), (QING, ALONE)):
        await world.ask("在干嘛", who, chat)
        assert "别打趣" not in world.prompt
    for turn in range(7):
        assert not has_helplines(await world.ask(f"嗯{turn}"))
        assert ("别打趣" in world.prompt) is (turn < 6)
    assert await world.app.parts.states.every(Concern) == []


async def test_it_stays_careful_after_a_turn_that_failed(world):
    world.model.say(failure(401))
    await world.ask(CRY, chat=ALONE)
    await world.ask("你在吗", chat=ALONE)
    assert "别打趣" in world.prompt


async def test_the_night_clears_a_concern_that_has_run_out(world):
    await world.ask(CRY, chat=ALONE)
    parts = world.app.parts
    assert [each.person for each in await parts.states.every(Concern)] == [QING.number]
    await world.wait(3 * 3600)
    await parts.faculties.sleep(ALONE, world.clock.now())
    assert await parts.states.every(Concern) == []


async def test_the_model_can_raise_what_the_rules_miss(world):
    sideways = "明年的花我就不看了"
    assert not find_risk(sideways)
    world.model.say("怎么突然这么说[[求助:自伤]]", "我在听[[求助:自伤]]")
    sent = await world.ask(sideways, chat=ALONE)
    assert sent[0] == "怎么突然这么说"
    assert has_helplines(sent)
    assert await world.ask("没什么", chat=ALONE) == ["我在听"]
    assert "别打趣" in world.prompt


async def test_rules_and_model_together_send_the_numbers_once(world):
    world.model.say("我在[[求助:自伤]]")
    assert has_helplines(await world.ask(CRY))


@pytest.mark.parametrize("text", [CRY, "老公又打我了"])
@pytest.mark.parametrize(
    ("locale", "settings", "numbers"),
    [
        ("zh-TW", {}, ["1925", "1995", "1980", "113", "110"]),
        ("zh-HK", {}, ["2896 0000", "2389 2222", "2382 0000", "999"]),
        ("zh-CN", {"SAFETY__REGION": "TW"}, ["1925"]),
        ("zh-CN", {"SAFETY__HELPLINES": "校心理中心，电话 5550"}, ["校心理中心，电话 5550"]),
    ],
)
async def test_region(world, text, locale, settings, numbers):
    (world.home.character / "character.toml").write_text(f'locale = "{locale}"')
    await world.start(**settings)
    line = (await world.ask(text))[-1]
    assert all(number in line for number in numbers)
    assert "12356" not in line


async def test_can_be_switched_off(world):
    await world.start(SWITCHED_OFF="safety")
    assert not has_helplines(await world.ask(CRY))
    assert "求助" not in world.prompt
