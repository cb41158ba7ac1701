"""The real process with everything around it, and the handles by which things go wrong."""

import json
import re
import socket
import sqlite3
import time
from collections import deque
from contextlib import closing
from datetime import UTC, datetime, timedelta
from random import Random

from tests.faults.ledger import ANSWER, ENDING, PROMISE, RINGING, TAG, Ledger, tags_in
from tests.support.lore import entry, shelve
from tests.support.model_server import PATIENCE, stream
from tests.support.process import KEY, TOKEN, eventually
from tests.support.qq_client import QqClient, Refusal, at
from tests.support.timed_bot import MACHINE_COMMAND, set_clock

GROUPS, PEOPLE = (5001, 5002), (20001, 20002)
MODEL_SECONDS, RECEIPT_SECONDS = 3, 1
_DELIVERY = re.compile(rf"托你在.*?提醒.?({TAG.pattern})")


def lines_for(request):
    """The same question always gets the same words, so that a second answer shows as a repeat."""
    last = request.texts[-1]
    if "只输出一个 JSON 对象" in last:
        return [json.dumps({"摘要": " ".join(tags_in(last)[-5:]), "未完": [], "记住": []})]
    if delivery := _DELIVERY.search(last):
        return [f"{RINGING} {delivery[1]}"]
    new = last.partition("【现在】")[0]
    tag = max(tags_in(new), key=lambda each: int(TAG.match(each)[2]))
    if f"提醒我 {tag}" in new:
        return [f"{PROMISE} {tag}[[提醒:1分钟后｜{tag}]]"]
    # Unlike each other, or the character would be caught repeating itself.
    filler = "".join(Random(tag).sample("山水花草风云雨雪江河湖海日月星辰春夏秋冬东南西北", 16))
    return [f"{ANSWER} {tag} {filler[:8]}\n", f"{filler[8:]} {tag} {ENDING}[[记住:暗号 {tag}]]"]


def slowly(pieces, seconds, **ending):
    raw = stream(*pieces, **ending)
    raw.body = (time.sleep(seconds) or piece for piece in raw.body)
    return raw


class Client(QqClient):
    def __init__(self, stage):
        self._stage = stage
        super().__init__(stage.bot.port, TOKEN)

    def _answer(self, action):
        if action.name not in ("send_group_msg", "send_private_msg"):
            return super()._answer(action)
        fate = self._stage.fates.popleft() if self._stage.fates else "arrives"
        if fate == "refused":
            return Refusal(1200, "发送失败").reply
        chat = action.params.get("group_id") or action.params["user_id"]
        self._stage.ledger.arrived.append((chat, action.text))
        if fate == "receipt late":
            time.sleep(RECEIPT_SECONDS * 1.2)
        timed_out = Refusal(1200, "Timeout: NTEvent serviceAndMethod:sendMsg").reply
        return timed_out if fate == "receipt lost" else super()._answer(action)


class Stage:
    def __init__(self, bot, model, seed, server=None, url=None):
        self.bot, self.model, self.server, self.url = bot, model, server, url
        self.rng, self.ledger = Random(seed), Ledger()
        self.fault = "none"
        self.fates = deque()
        """What becomes of the next messages that the bot sends."""
        self.troubles = deque()
        """How the model's next answers go wrong: each is a function of the right lines."""
        self.file = bot.home / "data" / "persona.db"
        self._ahead, self._posted = timedelta(), deque(maxlen=8)
        model.otherwise = self._answer
        shelve(bot.home, entry("暗号是朋友之间的约定", "暗号"))
        set_clock(bot.home, datetime.now(UTC))
        bot.command = (*MACHINE_COMMAND, "run")
        bot.configure(
            API_TIMEOUT=RECEIPT_SECONDS,
            PERSONA__LLM__DEADLINE=MODEL_SECONDS,
            PERSONA__LIMITS__ENABLED="false",
            PERSONA__DATABASE_URL=url,
        )
        self.start()

    def start(self):
        self.bot.launch()
        self.connect()

    def connect(self):
        eventually(self.bot._is_listening)
        self.qq = Client(self)

    def drop_socket(self):
        """With no goodbye, as when a container is killed."""
        self.qq._socket.socket.shutdown(socket.SHUT_RDWR)

    def note_cut(self):
        """A reminder leaves the store just before it is sent, so a cut between the two loses it."""
        recently = time.monotonic() - 1
        self.ledger.cut_short |= {tag for tag, t in self.ledger.written.items() if t > recently}

    def move_clock(self, **by):
        """The machine's. QQ's own stays right, as its next heartbeat tells."""
        self._ahead += timedelta(**by)
        set_clock(self.bot.home, datetime.now(UTC) + self._ahead)
        status = {"online": True, "good": True}
        self.qq.post("meta_event", meta_event_type="heartbeat", status=status, interval=30000)
        time.sleep(0.05)

    def talk(self):
        """In every chat at once, without waiting for an answer."""
        for chat in (*GROUPS, *PEOPLE):
            self._say(chat, "1分钟后提醒我" if self.rng.random() < 0.3 else "我的暗号是")

    def deliver_again(self):
        """As a client does after it has reconnected."""
        answered = self.ledger.said(ENDING) & self.ledger.committed
        for tag, post in list(self._posted):
            if tag in answered:
                post()

    def pause(self, longest):
        time.sleep(self.rng.uniform(0, longest))

    def check_on_chats(self):
        """Each must answer the very next thing that is said in it, and remember it."""
        self.fates.clear()
        self.troubles.clear()
        after, self.fault = self.fault, f"after {self.fault}"
        tags = {self._say(chat, "我的暗号是") for chat in (*GROUPS, *PEOPLE)}
        self.wait_until(lambda: tags <= self.ledger.said(ENDING) and tags <= self.memories())
        self.ledger.committed |= self.memories()
        self.ledger.stuck += [f"{tag} after {after}" for tag in tags - self.ledger.committed]

    def set_reminder(self):
        tag = self._say(PEOPLE[0], "1分钟后提醒我")
        self.wait_until(lambda: tag in self.ledger.said(PROMISE))
        return tag

    def check_on_schedule(self):
        tag = self.set_reminder()
        self.move_clock(minutes=2)
        self.wait_until(lambda: tag in self.ledger.rung)
        self.ledger.stuck += [] if tag in self.ledger.rung else [f"the schedule, {self.fault}"]

    def let_reminders_ring(self):
        """Past the furthest that the clock has been, and past the wait before another try."""
        for by in ({"hours": 73}, {"minutes": 10}):
            self.move_clock(**by)
            self.wait_until(lambda: not self.ledger.unrung - self.ledger.cut_short, PATIENCE / 2)

    def wait_until(self, condition, seconds=PATIENCE):
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.05)

    def sql(self, query):
        if self.server:
            return self.server.sql(self.url, query)
        with closing(sqlite3.connect(self.file)) as database:
            return "\n".join(str(row[0]) for row in database.execute(query))

    def memories(self):
        return set(tags_in(self.sql("SELECT gist FROM memories WHERE source = 'chat'")))

    def breaches(self):
        secrets = [KEY, TOKEN, *re.findall("persona:(.*)@", self.url or "")]
        secrets += [path.read_text().strip() for path in self.file.parent.glob("*token*")]
        return self.ledger.breaches(self.model.requests, self.memories(), self.bot.log, secrets)

    def _say(self, chat, words):
        tag = self.ledger.new_tag(chat, self.fault)
        text, number = f"{words} {tag}", 10**6 + len(self.ledger.asked)

        def post():
            if chat in PEOPLE:
                self.qq.in_private(text, user=chat, message_id=number)
            else:  # the same people are in the groups, so that a leak has a way to go
                person = PEOPLE[GROUPS.index(chat)]
                self.qq.in_group(at(), text, user=person, group=chat, message_id=number)

        post()
        self._posted.append((tag, post))
        return tag

    def _answer(self, request):
        lines = lines_for(request)
        if lines[0].startswith(RINGING):
            self.ledger.written[tags_in(lines[0])[0]] = time.monotonic()
        try:
            return self.troubles.popleft()(lines)
        except IndexError:
            return slowly(lines, 0.03)
