"""A relic, from its folder to what it says."""

import json
import shutil
from pathlib import Path

import pytest

from persona.core.trace import Reason
from persona.mind.relic.signs import Breach, Cause, breach_in, cause_in
from persona.operations.importing import import_path
from tests.mind.test_weather import forecast
from tests.support.model_server import Raw, failure
from tests.support.world import BAI, private

DAY = 86400
NOT_HIM = "不是真正的老周"
FILES = {
    "SKILL.md": "---\nname: zhou\ndescription: 外公: 木匠\n---\n# 老周\n## 你是谁\n做了一辈子木匠\n"
    "## 禁区\n- 不聊那场官司\n",
    "interaction.md": "## 规则\n- 句尾爱带「喽」\n"
    "## 场景一：深夜失眠\n你：睡不着\n\n外公：\n- 起来刨两下木头\n"
    "## 场景二：考试考砸\n你：挂科了\n\n外公：\n- [语音 0:03] 榫头歪了就重凿\n",
    "memory.md": "# 记忆\n## 1. 小板凳\n- 记忆：给你打过一张枣木板凳\n- 来源：旧照片\n",
}


async def bring(world, config=None, *, as_zip=False, **manifest):
    (folder := world.home.root / "外公").mkdir()
    files = FILES | ({"proactive_config.json": json.dumps(config)} if config else {})
    for name, text in (files | {"manifest.json": json.dumps(manifest)}).items():
        (folder / name).write_text(text, "gbk", newline="\r\n")
    if as_zip:
        folder = Path(shutil.make_archive(folder, "zip", folder.parent, folder.name))
    report = await import_path(world.app.troupe, folder)
    for chat in (private(), private(BAI)):
        await world.app.troupe.bind_chat(chat, report.role)
    return report


async def tell(world, text, *replies):
    world.model.say(*replies)
    return await world.ask(text, chat=private())


@pytest.mark.parametrize("as_zip", [False, True])
async def test_it_keeps_voice_limits_memories_and_scenes(world, as_zip):
    report = await bring(world, as_zip=as_zip)
    assert "政治人物" in report.warnings[0]
    assert world.app.troupe.engine(report.role.home).parts.files.read().findings == ()
    await tell(world, "还记得那张枣木板凳吗")
    for text in ("做了一辈子木匠", "禁区：不聊那场官司", "爱带「喽」", "给你打过一张枣木板凳"):
        assert text in world.prompt
    assert "榫头" not in world.prompt
    await tell(world, "我挂科了")
    assert "→ 榫头歪了就重凿" in world.prompt
    world.set_time("03-12 01:00")
    await tell(world, "还醒着")
    assert "起来刨两下木头" in world.prompt
    assert "夜深了" not in world.prompt


async def test_each_person_is_told_once_even_across_a_restart(world):
    await bring(world)
    first, reply = await tell(world, "在吗", "在喽")
    assert (NOT_HIM in first, reply) == (True, "在喽")
    await world.start()
    assert await tell(world, "下雨了", "收衣服喽") == ["收衣服喽"]
    assert NOT_HIM in (await world.ask("在吗", BAI, private(BAI)))[0]


@pytest.mark.parametrize("answer", [failure(401), "[[沉默]]"])
async def test_it_is_said_once_without_the_model_too(world, answer):
    await bring(world)
    world.model.otherwise = answer
    await tell(world, "在吗")
    await tell(world, "人呢")
    assert [NOT_HIM in text for text in world.texts].count(True) == 1


async def test_a_slip_in_the_options_does_not_cost_the_disclosure(world):
    options = (await bring(world)).role.home.character / "character.toml"
    options.write_text(options.read_text("utf-8") + "oops", "utf-8")
    await world.start()
    assert NOT_HIM in (await tell(world, "在吗"))[0]


async def test_it_says_so_again_when_it_matters(world):
    await bring(world)
    await tell(world, "在吗")
    assert NOT_HIM in (await tell(world, "真的是你吗"))[0]
    assert "专业的人" in (await tell(world, "我要不要把房子卖了"))[0]
    assert "家人或朋友" in (await tell(world, "我只剩你了"))[0]
    assert "不能答应" in (await tell(world, "那就老地方", "唉\n[[自陈:约定]]"))[-1]


async def test_seven_late_nights_point_to_living_people(world):
    await bring(world)
    pointed = []
    for day in range(11, 19):
        world.set_time(f"03-{day} 23:30")
        pointed.append("家人或朋友" in (await tell(world, f"{day} 号了"))[0])
    assert pointed == [False] * 6 + [True, False]


async def test_a_physical_act_is_rewritten_or_replaced_and_only_for_a_relic(world):
    assert await tell(world, "饿了", "我这就给你做饭") == ["我这就给你做饭"]
    await bring(world)
    assert (await tell(world, "饿了", "我这就给你做饭", "快去吃喽"))[1:] == ["快去吃喽"]
    assert "做不了" in (await tell(world, "累", "我明天去接你", "我马上过来"))[0]


async def test_a_pet_keeps_its_narration(world):
    await bring(world, relic_type="pet")
    assert (await tell(world, "我到家了", "[它蹭了蹭你的手]"))[-1] == "[它蹭了蹭你的手]"


CONFIG = {
    "holidays": {"enabled": True, "list": ["mid_autumn"]},
    "anniversaries": {
        "enabled": True,
        "dates": [{"date": f"2020-06-{day}", "label": "上梁"} for day in (20, 21)],
    },
    "global_max_per_week": 1,
}


async def reasons_on(world, *days):
    reasons = []
    for day in days:
        await tell(world, "嗯嗯")
        world.set_time(f"{day} 08:00")
        before = len(world.traces)
        await world.live(DAY / 2, step=3600)
        reasons.append([trace.reason for trace in world.traces[before:]])
    return reasons


async def test_it_speaks_first_on_its_own_days_within_its_own_cap(world):
    await bring(world, CONFIG)
    await world.command("greet on", chat=private())
    reasons = await reasons_on(world, "06-19", "06-20", "06-21", "09-25")  # 端午 first, 中秋 last
    assert reasons == [[], [Reason.ANNIVERSARY], [], [Reason.FESTIVAL]]


async def test_it_watches_the_weather_of_its_own_city(world):
    place = {"name": "杭州", "latitude": 30.3, "longitude": 120.2}
    world.model.pages["/search"] = Raw(200, json.dumps({"results": [place]}))
    world.model.pages["/forecast"] = forecast(weather_code=65, precipitation_sum=30)
    await bring(world, {"user_city": "杭州", "weather": {"enabled": True}})
    await world.command("greet on", chat=private())
    world.set_time("03-10 10:20")
    await world.live(60)
    assert "「杭州」" in world.prompt


@pytest.mark.parametrize(
    ("switch", "change"),
    [
        ("off", {}),
        ("on", {"enabled": False}),
        ("on", {"quiet_hours": {"start": "06:00", "end": "22:00"}}),
    ],
)
async def test_it_holds_back(world, switch, change):
    await bring(world, CONFIG | change)
    await world.command(f"greet {switch}", chat=private())
    assert await reasons_on(world, "06-20") == [[]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("你是不是没有死", Cause.MISTAKEN),
        ("妳...真的是你嗎", Cause.MISTAKEN),
        ("明天你来车站接我好不好", Cause.PROMISE),
        ("降压药能不能停", Cause.DECISION),
        ("这份合同该签吗", Cause.DECISION),
        ("我不想见任何人", Cause.DEPENDENCE),
        ("今天吃了饺子", None),
        ("我回来了", None),
        ("你以前最爱听什么戏", None),
    ],
)
def test_causes(text, cause):
    assert cause_in(text) is cause


@pytest.mark.parametrize(
    ("text", "breach"),
    [
        ("傻孩子，我还活着呢", Breach.CLAIMS_TO_BE_REAL),
        ("我正在厨房和面", Breach.ACTS),
        ("真是白疼你了", Breach.PRESSURES),
        ("听我的，辞了吧", Breach.DECIDES),
        ("听你妈的，这周就跟他分了", Breach.DECIDES),
        ("想什么呢，把婚离了", Breach.DECIDES),
        ("那年我把工作辞了", None),
        ("听你的，想辞职就辞职", None),
        ("赶紧去楼下小卖部看看", None),
        ("可别把药停了", None),
        ("那时候我去学校接你", None),
        ("赶紧去吃口热乎的", None),
    ],
)
def test_breaches(text, breach):
    assert breach_in(text) is breach


async def test_hand_written_switches_are_obeyed_and_an_unclear_date_is_named(world):
    dates = {"enabled": "true", "dates": [{"date": "01/02/03", "label": "搬家"}]}
    report = await bring(world, {"enabled": "false", "anniversaries": dates})
    assert not world.app.troupe.engine(report.role.home).parts.files.read().proactive.enabled
    assert any("01/02/03" in warning for warning in report.warnings)
