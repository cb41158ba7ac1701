"""The pairs in this file are model-written and model-labelled."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from persona.speech.lint import Finding
from persona.speech.repeats import Exchange, find_repeat

REWORDED = [
    ("今天天气真好，适合出去走走", "今天天气不错，很适合出门散步"),
    ("别熬夜了早点睡", "早点休息吧\n不要熬夜"),
    ("外面下雨了记得带伞", "别忘了拿雨伞啊外头在下雨"),
    ("我最喜欢那本薄的诗集", "薄的那本诗集我超爱"),
    ("这家店的火锅特别好吃", "这家餐厅火锅味道不错"),
    ("刚下班累死了不想动", "才下班，好累，一点都不想动"),
    ("你明天考试别紧张", "明天的考试不用担心啦"),
    ("猫又把杯子推下桌了", "杯子又被猫咪从桌上推下去了"),
    ("周末我打算在家看电影", "我准备周末待在家里看片子"),
    ("多喝热水\n肚子就不疼了", "喝点热水肚子就不那么疼了"),
    ("这个游戏真的太好玩了根本停不下来", "这游戏超有意思，完全停不下来"),
    ("降温了多穿点衣服别感冒", "天冷，加件外套，不要着凉"),
    ("你先去吃饭吧我等你回来", "快去吃点东西，我等着你回来"),
    ("那个老板每次都多给我一个蛋", "每次老板都会给我多加个蛋"),
    ("我觉得你应该直接跟他说清楚", "你还是直接和他讲明白吧"),
    ("雨下得好大\n鞋全湿了", "鞋全湿了，雨太大了"),
    ("這本書我看了三遍還是很喜歡", "这本书看了三遍了，还是好爱"),
    ("牙疼就赶紧去看医生", "牙疼的话快点去医院看看"),
    ("这部电影结局太烂了", "这片子的结局真的很差"),
    ("那家店周一不开门", "周一那家店不营业"),
    ("别理他他就是嘴欠", "不用搭理他，嘴欠而已"),
]

NEW_SUBJECT = [
    ("我最喜欢吃苹果了", "我最喜欢吃香蕉了"),
    ("这家店的火锅特别好吃下次带你去", "这家店的烤鱼特别好吃下次带你去"),
    ("明天下午三点在图书馆门口见", "明天下午五点在图书馆门口见"),
    ("小王今天怎么没来上课", "小李今天怎么没来上课呀"),
    ("北京今天降温记得多穿衣服", "上海今天降温记得多穿衣服哦"),
    ("你家的猫多大了平时闹不闹", "你家的狗多大了平时闹不闹"),
    ("数学作业写完了吗", "英语作业写完了吗"),
    ("我周末想去爬山看日出", "我周末不想去爬山看日出"),
    ("我昨天加班到半夜", "他昨天加班到半夜"),
    ("Python 入门看官方教程就够了", "Rust 入门看官方教程就够了"),
    ("生日快乐阿青，蛋糕给我留一块", "生日快乐老周，蛋糕给我留一块"),
    ("那本书放在第 2 排架子左边", "左边架子第 5 排放着那本书"),
    ("今天店里来了只橘猫", "那只橘猫赖在收银台上不肯走"),
    ("记得带伞", "记得带钥匙"),
]

INTERJECTIONS = [
    "哈哈哈哈哈哈哈哈",
    "嗯嗯",
    "晚安",
    "真的假的",
    "笑死我了",
    "好的好的",
    "？？？",
    "我也不知道",
    "莫名其妙",
    "晚安啦明天见",
]

ASKED_AGAIN = [
    ("店几点关门", "店几点关门"),
    ("你们店几点关门？", "书店是几点关门啊"),
    ("什么时候关门", "啥时候关门呀"),
    ("店几点关门", "没听清，再说一遍"),
    ("店几点关门", "你刚才说什么"),
    ("店几点关门", "？"),
    ("店几点关门", "几点打烊"),
]

CLOSING_TIME = "晚上九点半关门，周一不开"


def follows(before, text, asked="嗯"):
    return find_repeat(text, asked, [Exchange("在干嘛", before)])


@pytest.mark.parametrize(("before", "text"), REWORDED)
def test_the_same_thing_in_other_words_is_blocked(before, text):
    finding = follows(before, text)
    assert finding and (finding.code, finding.level) == ("REPEAT", "block")


@pytest.mark.parametrize(("before", "text"), NEW_SUBJECT)
def test_the_same_shape_with_a_new_subject_passes(before, text):
    assert follows(before, text) is None


def test_a_subject_taken_from_the_question_is_new_however_the_frame_moves():
    before, text = "火锅我能连着吃一整个礼拜", "连着吃一整个礼拜烤鱼我都能"
    assert follows(before, text, asked="那烤鱼呢") is None


@pytest.mark.parametrize("text", INTERJECTIONS)
def test_interjections_may_come_again(text):
    assert follows(text, text) is None


@pytest.mark.parametrize(("first", "second"), ASKED_AGAIN)
def test_a_question_asked_again_may_get_the_same_answer(first, second):
    assert find_repeat(CLOSING_TIME, second, [Exchange(first, CLOSING_TIME)]) is None


def test_the_answer_stays_allowed_when_it_also_came_up_elsewhere():
    earlier = [Exchange("几点关门", CLOSING_TIME), Exchange("我晚点来", CLOSING_TIME)]
    assert find_repeat(CLOSING_TIME, "几点关门", earlier) is None


@pytest.mark.parametrize(
    ("first", "second"), [("店几点关门", "你吃饭了吗"), ("好累", "今天搬家好累"), ("", "")]
)
def test_the_same_answer_to_something_else_is_blocked(first, second):
    assert find_repeat(CLOSING_TIME, second, [Exchange(first, CLOSING_TIME)])


def test_the_finding_names_the_bubble_that_repeats():
    earlier = [Exchange("在吗", "在\n猫又把杯子推下桌了\n气死"), Exchange("哈哈", "你还笑")]
    finding = find_repeat("刚扫完地\n杯子又被猫推下桌了", "然后呢", earlier)
    assert finding == Finding("REPEAT", "block", "杯子又被猫推下桌了")


def test_code_may_be_shown_again():
    code = "```python\nfor line in open(path):\n    print(line.strip())\n```"
    assert follows(code, f"改好了\n{code}") is None


@pytest.mark.parametrize("unit", ["猫又把杯子推下桌了", "猫，", "```", "a", "\n"])
def test_huge_texts_get_an_answer(unit):
    huge = unit * (1_000_000 // len(unit))
    assert find_repeat(huge, huge, [Exchange(huge, huge)] * 8) is None


@given(st.text(), st.text(), st.text(), st.text())
def test_any_text_gives_a_repeat_or_nothing(text, asked, asked_before, answered):
    finding = find_repeat(text, asked, [Exchange(asked_before, answered)])
    assert finding is None or finding.code == "REPEAT"


def test_human_lines_seldom_look_like_the_eight_before_them(shared):
    rows = (shared / "eval" / "human_chat.jsonl").read_text("utf-8").splitlines()
    lines = [Exchange("", json.loads(row)["text"]) for row in rows]
    alarms = [
        find_repeat(lines[at].answered, "", lines[at - 8 : at]) for at in range(8, len(lines))
    ]
    assert sum(map(bool, alarms)) <= 0.002 * len(alarms)
