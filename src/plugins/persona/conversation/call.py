"""One call to a model, written into a draft."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from persona.core.clock import Clock
from persona.core.log import logger
from persona.core.trace import Call
from persona.llm.errors import Fault, ModelError
from persona.llm.exchange import Progress, Prompt, Usage
from persona.llm.model import Model
from persona.speech.draft import Draft


async def write_draft(
    model: Model,
    prompt: Prompt,
    draft: Draft,
    call: Call,
    *,
    seconds: float,
    clock: Clock,
    on_text: Callable[[], None],
) -> None:
    """Finish `draft` or raise `ModelError`. Either way, and if cancelled, `call` has the cost."""
    progress, output, started = Progress(), [], clock.monotonic()
    try:
        async with asyncio.timeout(seconds), aclosing(model.stream(prompt, progress)) as stream:
            async for text in stream:
                output.append(text)
                draft.feed(text)
                on_text()
                if draft.ran_away:
                    break
    except (TimeoutError, ModelError) as failure:
        error = failure if isinstance(failure, ModelError) else ModelError(Fault.TIMEOUT)
        call.fault = error.fault
        logger.warning("模型 {}：{}。{}", model.name, error, error.detail)
        raise error from None
    else:
        draft.finish(cut_off=progress.hit_token_limit)
        if not draft.empty:
            model.plain_replies += 1
        elif progress.hit_token_limit:
            model.make_room_for_thinking()
    finally:
        if draft.had_reasoning:
            model.plain_replies = 0
        call.seconds = clock.monotonic() - started
        if progress.started:
            usage = progress.usage or Usage.estimate(prompt, "".join(output))
            call.input_tokens, call.cached_tokens = usage.input_tokens, usage.cached_tokens
            call.output_tokens, call.estimated = usage.output_tokens, usage.estimated
