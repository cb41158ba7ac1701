"""One call to a model: what it costs, and how it is written into a draft."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager

from persona.core.clock import Clock
from persona.core.log import logger
from persona.core.trace import Call
from persona.llm.errors import Fault, ModelError
from persona.llm.exchange import Progress, Prompt, Usage
from persona.llm.model import Model
from persona.speech.draft import Draft


@contextmanager
def metered(prompt: Prompt, call: Call, clock: Clock) -> Iterator[tuple[Progress, list[str]]]:
    """However the block ends, `call` has the cost. A time-out becomes a `ModelError`."""
    progress, output, started, refused = Progress(), list[str](), clock.monotonic(), False
    try:
        yield progress, output
    except (TimeoutError, ModelError) as failure:
        error = failure if isinstance(failure, ModelError) else ModelError(Fault.TIMEOUT)
        call.fault, refused = error.fault, error.fault is not Fault.TIMEOUT
        logger.warning("模型 {}：{}。{}", call.model, error, error.detail)
        raise error from None
    finally:
        call.seconds = clock.monotonic() - started
        if progress.started or not refused:  # one that is given up on is billed all the same
            usage = progress.usage or Usage.estimate(prompt, "".join(output))
            call.input_tokens, call.cached_tokens = usage.input_tokens, usage.cached_tokens
            call.output_tokens, call.estimated = usage.output_tokens, usage.estimated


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
    """Finish `draft` or raise `ModelError`."""
    try:
        with metered(prompt, call, clock) as (progress, output):
            async with asyncio.timeout(seconds), aclosing(model.stream(prompt, progress)) as stream:
                async for text in stream:
                    output.append(text)
                    draft.feed(text)
                    on_text()
                    if draft.ran_away:
                        break
        draft.finish(cut_off=progress.hit_token_limit)
        if not draft.empty:
            model.plain_replies += 1
        elif progress.hit_token_limit:
            model.make_room_for_thinking()
    finally:
        if draft.had_reasoning:
            model.plain_replies = 0
