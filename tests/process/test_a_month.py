"""A month of talk through the real process, read off the prompts."""

import json
from datetime import timedelta
from itertools import groupby

from tests.support.clock import NOON
from tests.support.timed_bot import TIMED_COMMAND, set_clock

QUARREL_DAY, RESTART_DAY = 24, 12


def test_a_stranger_becomes_a_friend_and_a_quarrel_cools(bot, model):
    def talk(text, day, hours=0.0):
        moment = NOON + timedelta(days=day, hours=hours)
        set_clock(bot.home, moment)
        qq.in_private(text, time=int(moment.timestamp()))
        qq.next_sent()
        return model.requests[-1].texts[-1].rpartition("【现在】")[2]

    def quarrel(day):
        model.say("你说谁呢[[心情:愤怒+60]]", "够了[[心情:愤怒+60]]", "不想理[[心情:愤怒+60]]")
        for number, insult in enumerate(("你真是个废物", "你闭嘴吧你这个蠢货", "你就是个垃圾")):
            assert "对你有意见" in talk(insult, day, 1 + number / 60)
        return [talk(f"第{hours}件事办好了", day, hours) for hours in (1.2, 4, 9)]

    bot.command = (*TIMED_COMMAND, "run")
    set_clock(bot.home, NOON)
    qq, noons = bot.start(PERSONA__LIMITS__ENABLED="false"), []
    for day in range(30):
        if day == RESTART_DAY:
            bot.process.terminate()
            bot.process.wait()
            qq = bot.start()
        noons.append(talk(f"今天是第{day}天", day))
        if day == QUARREL_DAY:
            hot, cooler, over = quarrel(day)
        talk(f"第{day}天下班了", day, 9.5)

    layers = ("还不熟", "聊过几回", "对方是朋友")
    seen = (next(layer for layer in layers if layer in notes) for notes in noons)
    assert tuple(layer for layer, _ in groupby(seen)) == layers
    assert "对方是朋友" not in noons[10]
    assert ("很生气" in hot, "有点生气" in cooler, "生气" in over) == (True, True, False)
    assert not any("生气" in notes for notes in noons)

    bot.process.terminate()
    bot.process.wait()
    bot.start()
    assert "锚点对得上" in bot.log
    (node,) = map(json.loads, bot.cli("relation", "show", "--json").stdout.splitlines())
    assert (node["bond"], node["days_talked"]) == ("朋友", 30)
    grown = json.loads(bot.cli("growth", "--json").stdout)
    assert {"陪伴满 30 天", "连续聊了 30 天"} <= set(grown["milestones"])
