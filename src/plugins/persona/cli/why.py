"""`qq-persona why`."""

import asyncio
from dataclasses import asdict
from typing import Annotated

import typer
from pydantic_core import to_jsonable_python

from persona.cli.home import Here, parse_chat
from persona.cli.showing import show_prompt, show_trace
from persona.cli.terminal import print_json, say
from persona.core.chat import Chat
from persona.operations.explain import explain, rebuild_prompt


def why(
    chat: Annotated[str | None, typer.Argument(help="只看这个聊天，比如 group:123。")] = None,
    last: Annotated[int, typer.Option("--last", "-n", min=1, max=1000, help="看几轮。")] = 5,
    prompt: Annotated[bool, typer.Option("--prompt", help="按现在的文件重建提示词。")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="每轮一行 JSON。")] = False,
) -> None:
    """最近几轮为什么说了，或者为什么没说。"""
    asyncio.run(_show(Here.read(), parse_chat(chat) if chat else None, last, prompt, as_json))


async def _show(here: Here, chat: Chat | None, last: int, prompt: bool, as_json: bool) -> None:
    async with here.stored() as app:
        traces = await app.parts.journal.latest(last, chat)
        if not traces and not as_json:
            say("还没有任何一轮的记录。")
        for trace in traces:
            if as_json:
                print_json(to_jsonable_python(asdict(trace) | {"chat": str(trace.chat)}))
                continue
            past = await explain(app.parts, trace)
            say(
                f"\n{trace.at.astimezone(here.settings.zone):%m-%d %H:%M:%S}  {trace.chat}", "green"
            )
            for message in (*past.new, *past.sent):
                say(f"  {'角色' if message.own else message.speaker.name}：{message.text}")
            show_trace(trace)
            if prompt and trace.calls:
                if rebuilt := await rebuild_prompt(app.parts, past):
                    show_prompt(rebuilt)
                else:
                    say("  提示词重建不了：消息没有留着，或者这是同台时的一句。", dim=True)
