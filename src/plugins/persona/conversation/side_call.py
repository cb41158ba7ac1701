"""A model call that is not a reply, such as a summary, with retries, fallbacks and a budget."""

import asyncio
import json
import re
from contextlib import aclosing
from typing import Any

from persona.conversation.budget import Spender
from persona.conversation.call import metered
from persona.conversation.parts import Common
from persona.core.trace import Call
from persona.llm.attempts import Attempts
from persona.llm.errors import Fault, ModelError
from persona.llm.exchange import Prompt
from persona.speech.draft import MAX_STREAM_CHARACTERS
from persona.speech.reasoning import without_reasoning

_PATIENCE = 3
"""Times the deadline: these answers are longer, and nobody is watching the chat for them."""


async def ask_aside(common: Common, prompt: Prompt, spender: Spender) -> str:
    """The model's answer, without its reasoning. Raises `ModelError` or `OverBudget`."""
    seconds = common.settings.llm.deadline * _PATIENCE
    attempts = Attempts(common.models, seconds, common.clock, common.rng)
    while True:
        call = Call(attempts.model.name)
        try:
            async with common.budget.call(spender, call, attempts):
                if answer := without_reasoning(await _read(common, prompt, call, attempts)):
                    return answer
            raise ModelError(Fault.EMPTY)
        except ModelError as error:
            if not await attempts.recover(error):
                raise


def json_in(answer: str) -> dict[str, Any] | None:
    """The object in an answer, which models wrap in fences and remarks."""
    decoder = json.JSONDecoder(strict=False)
    for text in (answer, re.sub(r",(\s*[\]}])", r"\1", answer)):
        try:
            found = decoder.raw_decode(text, text.index("{"))[0]
        except (ValueError, RecursionError):
            continue
        return found if isinstance(found, dict) else None
    return None


async def _read(common: Common, prompt: Prompt, call: Call, attempts: Attempts) -> str:
    model, text = attempts.model, ""
    with metered(prompt, call, common.clock) as (progress, output):
        async with (
            asyncio.timeout(attempts.seconds),
            aclosing(model.stream(prompt, progress)) as stream,
        ):
            async for piece in stream:
                output.append(piece)
                if len(text := text + piece) > MAX_STREAM_CHARACTERS:
                    break
    return text
