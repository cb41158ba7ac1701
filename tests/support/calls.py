"""Calling the scripted server through the model layer alone."""

from contextlib import asynccontextmanager

import pytest

from persona.core.settings import LlmSettings
from persona.llm.errors import ModelError
from persona.llm.exchange import Progress, PromptMessage
from persona.llm.model import Model
from persona.llm.providers import resolve_endpoints
from tests.support.clock import SkippingClock

KEY = "sk-test/0123456789abcdef"
PROMPT = [PromptMessage("system", "你是小满"), PromptMessage("user", "早")]


@asynccontextmanager
async def models_at(server, clock=None, **settings):
    llm = LlmSettings(**{"base_url": server.url, "api_key": KEY, "model": "main", **settings})
    models = [Model(each, llm, clock or SkippingClock()) for each in resolve_endpoints(llm)]
    try:
        yield models
    finally:
        for model in models:
            await model.close()


async def read(model, prompt=PROMPT):
    progress = Progress()
    return "".join([text async for text in model.stream(prompt, progress)]), progress


async def call(server, reply="早呀", prompt=PROMPT, **settings):
    server.say(reply)
    async with models_at(server, **settings) as models:
        return await read(models[0], prompt)


async def failure_of(server, reply, **settings):
    with pytest.raises(ModelError) as caught:
        await call(server, reply, **settings)
    return caught.value
