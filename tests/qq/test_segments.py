import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from persona.qq.segments import read_segments

CARD = {"prompt": "[QQ小程序]", "meta": {"detail_1": {"title": "哔哩哔哩", "desc": "猫的一天"}}}


@pytest.mark.parametrize(
    ("kind", "data", "text"),
    [
        ("at", {"qq": "all"}, "@全体成员"),
        ("at", {"qq": 20002, "name": "@老白"}, "@老白"),
        ("at", {"qq": "10001", "name": "小号"}, "@10001"),
        ("face", {"id": "264"}, "[捂脸]"),
        ("face", {"id": 178}, "[斜眼笑]"),
        ("face", {"id": "999", "raw": {"faceText": "/续标识"}}, "[续标识]"),
        ("face", {"id": "999"}, "[表情]"),
        ("image", {"url": "https://example.com/?rkey=1", "summary": ""}, "[图片]"),
        ("image", {"sub_type": 1, "summary": "[动画表情]"}, "[表情包]"),
        ("image", {"subType": 1}, "[表情包]"),
        ("image", {"emoji_id": "a", "summary": "[贴贴]"}, "[表情包：贴贴]"),
        ("mface", {"summary": "[无语]"}, "[表情包：无语]"),
        ("record", {"path": "/client/disk/a.amr"}, "[语音]"),
        ("video", {"file": "a.mp4"}, "[视频]"),
        ("file", {"file": "作业.pdf"}, "[文件：作业.pdf]"),
        ("json", {"data": json.dumps(CARD)}, "[卡片：哔哩哔哩 猫的一天]"),
        ("json", {"data": "[" * 100_000}, "[卡片]"),
        ("xml", {"data": '<msg brief="[分享]新歌">'}, "[卡片：分享 新歌]"),
        ("forward", {"id": "1"}, "[转发的聊天记录]"),
        ("dice", {"result": "6"}, "[掷骰子：6]"),
        ("markdown", {"content": "![图](https://example.com/a.png)签到成功"}, "签到成功"),
        ("hologram", {}, "[一条看不了的消息]"),
        ("text", {"text": "a\x00b\x1b[2J\ud83d"}, "ab[2J"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isidentifier() else "",
)
def test_each_segment_becomes_readable(kind, data, text):
    assert read_segments([(kind, data)], "10001").text == text


def test_digits_after_a_mention_are_not_part_of_it():
    segments = [("reply", {"id": -5}), ("at", {"qq": "10001"}), ("text", {"text": "3点见"})]
    content = read_segments(segments, "10001")
    assert (content.text, content.mentions, content.quoted_id) == ("@10001 3点见", ["10001"], "-5")


KEYS = st.sampled_from(
    [
        "text",
        "id",
        "qq",
        "name",
        "raw",
        "data",
        "content",
        "summary",
        "message",
        "sender",
        "type",
        "meta",
    ]
)
VALUES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
KINDS = st.sampled_from(
    ["text", "at", "reply", "face", "image", "json", "xml", "forward", "file", "record", "markdown"]
)


@given(st.lists(st.tuples(KINDS, st.dictionaries(KEYS, VALUES, max_size=3)), max_size=3))
def test_any_shape_gives_text_that_can_be_stored(segments):
    assert b"\x00" not in read_segments(segments, "10001").text.encode()
