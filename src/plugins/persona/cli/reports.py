"""What the commands that report on a character have in common."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import typer

from persona.cli.home import Here, parse_chat
from persona.conversation.parts import Parts
from persona.core.chat import Chat

_FoundT = TypeVar("_FoundT")

AnyChat = Annotated[
    str | None, typer.Argument(help="group:群号 或 private:QQ号；不写就是所有聊天。")
]


def with_parts(work: Callable[[Parts], Awaitable[_FoundT]]) -> _FoundT:
    async def run() -> _FoundT:
        async with Here.read().stored() as app:
            return await work(app.parts)

    return asyncio.run(run())


def chat_if_given(text: str | None) -> Chat | None:
    return None if text is None else parse_chat(text)
