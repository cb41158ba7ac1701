"""A client that leaves fields out, stamps nonsense, and does not answer what it does not know."""

import json

from tests.support.qq_client import ACCOUNT, QING, segment


def test_its_messages_are_answered(bot):
    qq = bot.start()
    bare = {"self_id": ACCOUNT, "post_type": "message", "message_type": "private", "user_id": QING}
    for number, stamp in enumerate([{}, {"time": 1_700_000_000}, {"time": 0.5}], 1):
        qq.send_frame(json.dumps(bare | stamp | {"message_id": 1, "message": f"问题{number}"}))
        assert qq.next_sent().text == f"第{number}句"
    qq.unanswered.add("get_msg")
    qq.in_private(segment("reply", id="404"), "这条呢")
    assert qq.next_sent().text == "第4句"  # in less than the adapter's own 30 s
