"""The smallest NoneBot plugin that passes a mention to a model and sends the answer."""

import os

import httpx
import nonebot
from nonebot.adapters.onebot.v11 import Adapter, MessageEvent
from nonebot.rule import to_me

nonebot.init()
nonebot.get_driver().register_adapter(Adapter)
client = httpx.AsyncClient(base_url=os.environ["MODEL_URL"], trust_env=False, timeout=60)
mention = nonebot.on_message(rule=to_me())


@mention.handle()
async def answer(event: MessageEvent):
    messages = [{"role": "user", "content": event.get_plaintext()}]
    response = await client.post("/chat/completions", json={"model": "m", "messages": messages})
    await mention.send(response.json()["choices"][0]["message"]["content"])


nonebot.run()
