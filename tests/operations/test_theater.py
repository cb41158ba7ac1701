import json

import pytest

from persona.core.home import Home
from persona.operations.new_home import add_member
from tests.support.memories import teach
from tests.support.model_server import failure
from tests.support.process import write_character
from tests.support.world import BAI, GROUP, private

LINES = [
    "下雨了",
    "带伞没",
    "刚烤了红薯",
    "分我一半",
    "猫跑出去了",
    "快去找",
    "门口有快递",
    "谁的",
    "我困了",
    "去睡",
    "明天见",
    "回头聊",
    "再说吧",
]


def speakers(model):
    return [request.text.partition("名字：")[2].split()[0] for request in model.requests]


@pytest.fixture(autouse=True)
def guests(tmp_path, model):
    for name, stem in (("大雪", "DAXUE"), ("立夏", "LIXIA")):
        add_member(Home(tmp_path), name, stem, "minimal")
    model.otherwise = lambda _: LINES[len(model.requests) % len(LINES)]


async def invite(world, argument, **fields):
    await world.app.database.announce_change()
    return (await world.command(f"invite {argument}", **fields)).splitlines()


@pytest.mark.parametrize("chat", [GROUP, private()])
async def test_one_exchange_and_then_the_host_is_alone_again(world, chat):
    world.model.say("大雪：（推门）吃面吧。\n热乎[[心想:其实想吃火锅]]", "[[@大雪]]又吃面")
    assert await invite(world, "大雪 晚饭吃什么", chat=chat) == [
        "大雪：吃面吧，热乎",
        "小满：又吃面",
    ]
    guest, host = world.model.requests
    assert ("花店" in guest.text, "晚饭吃什么" in guest.text) == (False, True)
    assert ("大雪：吃面吧" in host.text, "其实想吃" in host.text) == (True, False)
    assert await world.ask("他走了？", chat=chat) == [LINES[3]]
    assert "大雪：吃面吧" in world.prompt


async def test_a_guest_knows_nothing_that_was_not_said_aloud(world):
    await teach(world, "阿青对花生过敏")
    await world.say("我对什么过敏来着")
    await invite(world, "大雪")
    assert "花生" not in world.model.requests[1].text


async def test_a_third_is_not_called_during_a_one_to_one_until_it_is_named(world):
    world.model.say(
        "[[@小满]]早",
        "[[@大雪]]起这么早",
        "[[@小满]]被立夏吵醒的",
        "[[@大雪]]活该",
        "不是我",
        "[[沉默]]",
        "[[沉默]]",
    )
    await invite(world, "大雪 立夏 scene")
    assert speakers(world.model) == ["大雪", "小满", "大雪", "小满", "立夏", "大雪", "小满"]
    assert await world.command("floor") == (
        "在场：小满、大雪、立夏\n正在说：立夏 → 大家\n下一个：等人开口\n一直没说话：没有"
    )


async def test_a_scene_has_a_turn_limit_and_shares_the_floor(world):
    assert len(await invite(world, "大雪 立夏 scene")) == 12
    assert {speakers(world.model).count(name) for name in ("小满", "大雪", "立夏")} == {4}
    assert "没有" in await world.command("floor")


async def test_a_line_to_a_person_waits_for_them(world):
    await world.say("我在呢", BAI)
    world.model.say("[[@老白]]你吃了没", "那一起")
    assert await invite(world, "大雪 scene") == ["大雪：你吃了没"]
    assert await world.say("路过") == []
    assert await world.say("大雪，还没吃", BAI) == ["大雪：那一起"]
    await world.command("dismiss")
    assert await world.say("大雪还在吗", BAI) == []


@pytest.mark.parametrize("line", ["这句话实在是太长了" * 8, "今天店里来了一只特别胖的橘猫"])
async def test_a_long_or_repeated_line_is_blocked(world, line):
    world.model.say("今天店里来了一只特别胖的橘猫")
    world.model.otherwise = line
    assert len(await invite(world, "大雪")) == 1


async def test_the_budget_ends_a_scene(world):
    await world.start(LIMITS__ENABLED="true", LIMITS__DAILY_TOKENS=1000)
    assert len(await invite(world, "大雪 scene")) == 3
    assert "预算" in (await invite(world, "大雪"))[0]


async def test_a_sign_of_danger_ends_the_play(world):
    await world.say("我在呢", BAI)
    world.model.say("[[@老白]]你吃了没")
    await invite(world, "大雪 scene")
    assert "12356" in "".join(await world.ask("我不想活了", BAI))


def test_in_a_terminal_there_is_nothing_but_the_lines(cli, model):
    cli.use(model)
    write_character(cli.home)
    result = cli("theater", "大雪", "小满", "--lines", "3", "--topic", "天气")
    assert result.out == "大雪：带伞没\n小满：刚烤了红薯\n大雪：分我一半\n"
    model.otherwise = failure(401)
    assert "密钥" in cli("theater", "大雪", "小满").err


def test_an_audition_compares_models_and_remembers_nothing(cli, model):
    cli.use(model)
    write_character(cli.home)
    (cli.home / ".env").write_text("PERSONA__LLM__PRICES=1,0,2\n")
    chatty = model.otherwise
    model.otherwise = lambda r: (
        "请问有什么可以帮您的吗" if r.body["model"] == "desk" else f"{chatty(r)}[[记住:x]]"
    )
    good, bad = cli("audition", "--model", "desk", "--json").lines
    assert (good["lint_rate"], good["repeats"], good["tokens"]) == (0, 0, 660)
    assert (bad["lint_rate"], bad["repeats"], bad["cost"]) == (1, 5, None)
    assert good["cost"] == pytest.approx(720 / 1e6)
    assert "假往事" in cli("audition").out
    assert json.loads(cli("memory", "audit", "--json").out)["total"] == 0
