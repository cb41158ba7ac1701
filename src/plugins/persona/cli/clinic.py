"""`qq-persona clinic`."""

import asyncio
from typing import Annotated

import typer

from persona.app import open_app
from persona.cli.home import Here, parse_chat
from persona.cli.terminal import is_interactive, read_line, say
from persona.conversation.budget import Spender
from persona.core.chat import Chat
from persona.operations.clinic import LONGEST_EXCHANGE, examine, remember


def clinic(
    text: Annotated[str | None, typer.Argument(help="一段聊天；不写就从标准输入读。")] = None,
    relation: Annotated[str, typer.Option(help="你们是什么关系，比如 同事。")] = "",
    keep_in: Annotated[
        str | None, typer.Option("--remember", help="把改过的说法记进哪个聊天，比如 private:456。")
    ] = None,
) -> None:
    """语气诊所：以旁观者的身份看一段聊天，给个和气些的说法。原文不会保存。"""
    here, chat = Here.read(), parse_chat(keep_in) if keep_in else None
    asyncio.run(_examine(here, _pasted() if text is None else text, relation, chat))


def _pasted() -> str:
    if is_interactive():
        say("贴上那段聊天，另起一行按 Ctrl-D 结束（Windows 是 Ctrl-Z 再回车）。", dim=True)
    text = ""
    while len(text) <= LONGEST_EXCHANGE and (line := read_line()) is not None:
        text = f"{text}\n{line}" if text else line
    return text


async def _examine(here: Here, exchange: str, relation: str, keep_in: Chat | None) -> None:
    async with open_app(here.settings, here.home) as app:
        spender = Spender(app.parts.character, is_operator=True)
        opinion = await examine(app.parts, exchange, spender, relation)
        say(str(opinion))
        if keep_in:
            say(await remember(app.parts, opinion, keep_in), dim=True)
