"""A QQ client that speaks OneBot v11 over a reverse WebSocket, in NapCat's shapes."""

import contextlib
import itertools
import json
import threading
import time
from dataclasses import dataclass

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.model_server import PATIENCE

ACCOUNT, GROUP = 10001, 5001
QING, BAI, OWNER = 20001, 20002, 20009
NAMES = {QING: "阿青", BAI: "老白", OWNER: "群主"}

_ids = itertools.count(1000)


def segment(kind, /, **data):
    return {"type": kind, "data": data}


def at(number=ACCOUNT):
    return segment("at", qq=str(number))


@dataclass
class Action:
    name: str
    params: dict
    message_id: int

    @property
    def segments(self):
        return self.params["message"]

    @property
    def kinds(self):
        return [each["type"] for each in self.segments]

    @property
    def text(self):
        return "".join(each["data"]["text"] for each in self.segments if each["type"] == "text")


class Refusal(Exception):
    def __init__(self, retcode, wording):
        self.reply = {
            "status": "failed",
            "retcode": retcode,
            "message": wording,
            "wording": wording,
        }


class QqClient:
    """`answers` maps an action to its data, or to a function that may raise `Refusal`."""

    def __init__(self, port, token=None, account=ACCOUNT):
        self.account = account
        self.actions = []
        self.answers = {"get_login_info": {"user_id": account, "nickname": "小号"}}
        self.unanswered = set()
        self._read = {}
        self._changed = threading.Condition()
        headers = {"X-Self-ID": str(account), "X-Client-Role": "Universal"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        url = f"ws://127.0.0.1:{port}/onebot/v11/ws"
        self._stack = contextlib.ExitStack()
        connection = connect(url, additional_headers=headers, proxy=None, max_size=None)
        self._socket = self._stack.enter_context(connection)
        threading.Thread(target=self._serve, daemon=True).start()
        self.post("meta_event", meta_event_type="lifecycle", sub_type="connect")
        self.next_action("get_login_info")

    def close(self):
        self._stack.close()

    def post(self, post_type, **fields):
        event = {"time": int(time.time()), "self_id": self.account, "post_type": post_type}
        self.send_frame(json.dumps(event | fields))

    def send_frame(self, text):
        self._socket.send(text)

    def notice(self, notice_type, **fields):
        self.post("notice", notice_type=notice_type, **fields)

    def in_group(self, *parts, user=QING, group=GROUP, role="member", name=None, **fields):
        sender = {"user_id": user, "nickname": name or NAMES.get(user, "路人"), "role": role}
        kind = {"message_type": "group", "sub_type": "normal", "group_id": group}
        return self._message(parts, sender, kind | fields)

    def in_private(self, *parts, user=QING, **fields):
        sender = {"user_id": user, "nickname": NAMES.get(user, "路人")}
        return self._message(
            parts, sender, {"message_type": "private", "sub_type": "friend"} | fields
        )

    def next_action(self, *names):
        """The next of these actions that the test has not yet looked at."""

        def unread():
            return [a for a in self.actions if a.name in names][self._read.get(names, 0) :]

        with self._changed:
            assert self._changed.wait_for(unread, PATIENCE), f"no {names} came"
            action = unread()[0]
            self._read[names] = self._read.get(names, 0) + 1
            return action

    def next_sent(self):
        return self.next_action("send_group_msg", "send_private_msg")

    @property
    def sent(self):
        return [action for action in self.actions if action.name.endswith(("group_msg", "e_msg"))]

    def _message(self, parts, sender, fields):
        message = [segment("text", text=part) if isinstance(part, str) else part for part in parts]
        event = {"message_id": next(_ids), "user_id": sender["user_id"], "sender": sender} | fields
        self.post("message", message=message, raw_message="", font=14, **event)
        return event["message_id"]

    def _serve(self):
        with contextlib.suppress(ConnectionClosed):
            for frame in self._socket:
                call = json.loads(frame)
                action = Action(call["action"], call["params"], next(_ids))
                if action.name not in self.unanswered:
                    self._socket.send(json.dumps(self._answer(action) | {"echo": call["echo"]}))
                with self._changed:
                    self.actions.append(action)
                    self._changed.notify_all()

    def _answer(self, action):
        try:
            data = self.answers.get(action.name)
            if callable(data):
                data = data(action)
            elif data is None and action.name not in ("send_group_msg", "send_private_msg"):
                raise Refusal(1404, "不支持的Api")
        except Refusal as refusal:
            return refusal.reply
        return {"status": "ok", "retcode": 0, "data": data or {"message_id": action.message_id}}
