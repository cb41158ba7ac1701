"""`qq-persona clinic`."""

import asyncio
from typing import Annotated

import typer

from persona.app import open_app
from persona.cli.home import Here
from persona.cli.terminal import is_interactive, read_line, say
from persona.conversation.budget import Spender
from persona.operations.clinic import LONGEST_EXCHANGE, Opinion, examine


def clinic(
    text: Annotated[str | None, typer.Argument(help="一段聊天；不写就从标准输入读。")] = None,
    relation: Annotated[str, typer.Option(help="你们是什么关系，比如 同事。")] = "",
) -> None:
    """语气诊所：以旁观者的身份看一段聊天，给个和气些的说法。内容不会保存。"""
    here = Here.read()
    say(str(asyncio.run(_examine(here, _pasted() if text is None else text, relation))))


def _pasted() -> str:
    if is_interactive():
        say("贴上那段聊天，另起一行按 Ctrl-D 结束（Windows 是 Ctrl-Z 再回车）。", dim=True)
    text = ""
    while len(text) <= LONGEST_EXCHANGE and (line := read_line()) is not None:
        text = f"{text}\n{line}" if text else line
    return text


async def _examine(here: Here, exchange: str, relation: str) -> Opinion:
    async with open_app(here.settings, here.home) as app:
        spender = Spender(app.parts.character, is_operator=True)
        return await examine(app.parts, exchange, spender, relation)
