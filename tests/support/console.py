"""The console in the test's own process, and a character that has lived a little."""

import json
from datetime import timedelta

import httpx
from starlette.applications import Starlette
from starlette.routing import Mount

from persona.console.entrance import PREFIX, Entrance
from persona.console.service import Service
from persona.core.chat import Person
from persona.core.settings import ServerSettings
from persona.core.settings_loader import load_settings
from persona.operations import proposals, snapshots
from persona.operations.checkup import Account
from persona.operations.new_home import add_member
from persona.operations.relations import set_relation
from persona.speech.stickers import add_starter_stickers
from persona.store.reminders import Reminder
from tests.support.clock import SkippingClock
from tests.support.model_server import failure, stream
from tests.support.world import BAI, GROUP, OWNER, QING, World, private

TOKEN = "console-token-for-tests"
THOUGHT = "其实我也想她了"


class Console(World):
    """A `World` whose app is the console's. `web` has the token; `stranger()` has nothing."""

    def __init__(self, folder, model):
        super().__init__(folder, model)
        self.clock = SkippingClock()
        self.settings |= {"CONSOLE__TOKEN": TOKEN}

    async def start(self, **settings):
        await self.stop()
        self.settings |= settings
        loaded = load_settings({f"PERSONA__{n}": str(v) for n, v in self.settings.items() if v})
        self.service = Service(loaded, ServerSettings(), self.home, self, self.clock)
        self.entrance = Entrance(self.service)
        self.asgi = Starlette(routes=[Mount(PREFIX, self.entrance)])
        await self.service.start()
        self._stack.push_async_callback(self.service.stop)
        self.web = self.stranger(Authorization=f"Bearer {TOKEN}")
        return self

    @property
    def app(self):
        return self.service.app

    def stranger(self, **headers):
        transport = httpx.ASGITransport(self.asgi)
        return httpx.AsyncClient(transport=transport, base_url=f"http://b{PREFIX}", headers=headers)

    async def page(self, path, **query):
        answer = await self.web.get(path, params=query or None)
        assert answer.status_code == 200, answer.text
        return answer.text

    async def submit(self, path, files=None, /, **fields):
        """As the page's script does. Returns the answer's JSON."""
        answer = await self.web.post(path, data=fields, files=files, headers={"X-Console": "1"})
        assert answer.status_code != 500
        return answer.json()

    async def settle(self):
        for engine in self.app.troupe.at_work():
            await engine.settle()
        await self.app.database.flush()

    async def open(self, app):
        app.desk.connect(self)

    def close(self):
        pass

    def accounts(self):
        return [Account(self.account, connected=True, ready=True)]


async def live_a_little(console, friend=QING):
    """Something for every page to show."""
    home, parts = console.home, console.app.parts
    add_starter_stickers(home.character / "stickers")
    (home.character / "lore").mkdir()
    entry = {"uid": 0, "key": ["火锅"], "comment": "老街火锅", "content": "常去老街那家，必点毛肚"}
    (home.character / "lore" / "小城.json").write_text(json.dumps({"entries": {"0": entry}}))
    text, digest = snapshots.open_file(home, "STYLE.md")
    snapshots.save_file(home, "STYLE.md", f"{text}- 少用感叹号\n", digest, console.clock)
    add_member(home, "Momo", "MOMO", "minimal")
    await parts.memories.keep(GROUP, f"{friend.name}吃火锅不吃香菜", person=friend)
    await parts.memories.keep(None, "花店周一不开门")
    talk = [
        (BAI, GROUP, "今天店里忙不忙", "还行，就是玫瑰又卖光了[[心情:喜悦+12]]"),
        (friend, private(friend), "我家猫生病了", "啊？怎么了\n去医院没有[[心情:焦虑+25]]"),
        (OWNER, GROUP, "周末爬山去不去", "去！几点集合[[心情:期待+30]]"),
        (Person("20004", "栗子"), GROUP, "你也太好了吧", "那是[[心情:喜悦+20]][[表情:开心]]"),
        (BAI, GROUP, "给你留了块蛋糕", "够意思[[心情:感激+25]]"),
    ]
    for who, chat, said, reply in talk:
        console.model.say(stream(reply, usage=(1480, 1152, 24)))
        await console.ask(said, who, chat)
        console.clock.elapsed += 2 * 3600
    await console.say("下班啦", BAI)
    console.model.say(failure(402, "Insufficient Balance"))
    await console.ask("在吗", OWNER, private(OWNER))
    console.model.say(
        stream("请问还有什么可以帮您的吗？", usage=(1530, 1152, 12)),
        stream(
            f"[[心想:{THOUGHT}]]\n（眼睛一亮）走啊。\n老街那家，不放香菜。", usage=(1590, 1472, 31)
        ),
    )
    await console.ask("晚上吃火锅吗，香菜就算了", friend)
    await set_relation(parts, GROUP, friend.number, closeness=72, trust=80)
    due = console.clock.now() + timedelta(hours=10)
    await parts.reminders.add(Reminder("r1", GROUP, friend, due, "带猫去复查"))
    await proposals.propose(parts, "PERSONA.md", "背景", "小时候住在海边", "第三章里写的", "小说")
