"""The real process, between a stand-in QQ client and a scripted model."""

import json
import threading

from tests.support.model_server import failure, stream
from tests.support.process import KEY, PERSONA, TOKEN, eventually, write_character
from tests.support.qq_client import ACCOUNT, BAI, GROUP, OWNER, QING, Refusal, at, segment


def test_talks_in_a_group_and_in_private_and_follows_an_edit(bot, model):
    qq = bot.start()
    model.say("吃了。\n你呢", "在呢", "汪")

    qq.in_group("今天好冷", user=BAI)
    qq.in_group("问一下", at(), " 吃了吗")
    first, second = qq.next_sent(), qq.next_sent()
    assert (first.text, second.text) == ("吃了", "你呢")
    assert first.params["group_id"] == GROUP
    assert "老白：今天好冷\n阿青：问一下@你 吃了吗" in model.requests[0].text
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}"

    qq.in_private("在吗", sub_type="group", group_id=GROUP)
    private = qq.next_sent()
    assert (private.name, set(private.params)) == ("send_private_msg", {"user_id", "message"})
    assert "今天好冷" not in model.requests[1].text

    write_character(bot.home, PERSONA.replace("一只猫", "一只狗"))
    qq.in_private("你养什么来着")
    assert qq.next_sent().text == "汪"
    assert "一只狗" in model.requests[2].text
    assert "今天好冷" not in bot.log


def test_a_reply_reaches_it_even_if_the_quoted_message_cannot_be_fetched(bot, model):
    qq = bot.start()
    model.say("我在花店", "玫瑰")
    qq.in_group(at(), "在哪")
    own = qq.next_sent()
    qq.in_group(segment("reply", id=str(own.message_id)), "卖什么", user=BAI)
    assert qq.next_sent().text == "玫瑰"
    assert "老白：（回复你「我在花店」）卖什么" in model.requests[1].text


def test_duplicates_and_its_own_messages_start_no_turn(bot, model):
    qq = bot.start()
    for _ in range(2):
        qq.in_group(at(), "吃了吗", message_id=77)
    qq.next_sent()
    qq.in_group(at(), "自言自语", user=ACCOUNT)
    qq.in_group(at(), "最后一句", user=BAI)
    qq.next_sent()
    assert len(model.requests) == 2
    assert model.requests[1].text.count("吃了吗") == 1
    assert "自言自语" not in model.requests[1].text


def test_cq_code_stays_text(bot, model):
    qq = bot.start()
    model.say("A&B [1] [CQ:at,qq=all] [CQ:image,file=file:///secret.txt]")
    qq.in_group(at(), "念一下", name="[CQ:at,qq=all]")
    sent = qq.next_sent()
    assert sent.kinds == ["text"]
    assert sent.text.startswith("A&B [1]")


def test_a_send_that_timed_out_is_not_repeated(bot, model):
    def time_out(action):
        raise Refusal(1200, "Timeout: NTEvent serviceAndMethod:NodeIKernelMsgService/sendMsg")

    qq = bot.start()
    qq.answers["send_private_msg"] = time_out
    model.say("第一条\n第二条", "好呀")
    qq.in_private("说两句")
    assert [qq.next_sent().text for _ in range(2)] == ["第一条", "第二条"]
    qq.in_private("再来")
    assert qq.next_sent().text == "好呀"


def test_the_first_bubble_goes_out_while_the_model_is_writing(bot, model):
    qq = bot.start()
    for text in ("早", "吃了", "去上班"):
        model.say(text)
        qq.in_private(f"然后呢{text}")
        qq.next_sent()
    go_on = threading.Event()
    model.say(stream("先说这个\n", go_on, "再说那个"))
    qq.in_private("继续")
    assert qq.next_sent().text == "先说这个"
    go_on.set()
    assert qq.next_sent().text == "再说那个"


def test_history_survives_a_kill(bot, model):
    qq = bot.start()
    model.say("记下了")
    qq.in_private("暗号是蓝鲸")
    qq.next_sent()
    eventually(lambda: "记下了" in bot.cli("why").stdout)
    bot.kill()

    qq = bot.start()
    qq.in_private("暗号是什么")
    qq.next_sent()
    assert model.requests[1].texts[1:3] == ["阿青：暗号是蓝鲸", "记下了"]


def test_a_failing_provider_shows_its_words_and_the_key_to_nobody(bot, model):
    qq = bot.start(LOG_LEVEL="DEBUG")
    model.otherwise = failure(401, f"Incorrect API key provided: {KEY}")
    qq.in_group(at(), "在吗")
    apology, notice = qq.next_sent(), qq.next_sent()
    assert (apology.params["group_id"], notice.params["user_id"]) == (GROUP, OWNER)
    assert "API_KEY" in notice.text
    qq.in_group(at(), "喂", user=BAI)
    model.wait_for_requests(2)
    model.otherwise = "好了"
    qq.in_private("现在呢", user=QING)
    assert qq.next_sent().text == "好了"

    traces = bot.cli("why", "--json").stdout
    assert json.loads(traces.splitlines()[0])["outcome"] == "model_failed"
    said = "".join(action.text for action in qq.sent)
    assert "Incorrect" not in said
    assert not any(secret in said + traces + bot.log for secret in (KEY, TOKEN))


def test_a_forwarded_conversation_is_fetched_and_read(bot, model):
    qq = bot.start()
    node = {"sender": {"nickname": "小周"}, "message": [segment("text", text="周五聚餐")]}
    qq.answers["get_forward_msg"] = {"messages": [node]}
    qq.in_private(segment("forward", id="abc"))
    qq.next_sent()
    assert "[转发的聊天记录：小周说“周五聚餐”]" in model.requests[0].text
