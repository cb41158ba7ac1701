"""`qq-persona usage`."""

import asyncio
from typing import Annotated

import typer
from pydantic_core import to_jsonable_python

from persona.cli.home import Here
from persona.cli.terminal import print_json, say, show_table
from persona.operations.usage import Spending, spending


def usage(
    days: Annotated[int, typer.Option(min=1, max=400, help="看最近几天。")] = 7,
    as_json: Annotated[bool, typer.Option("--json", help="每天每个聊天一行 JSON。")] = False,
) -> None:
    """每天每个聊天用了多少 token，缓存命中多少，花了多少钱。"""
    rows = asyncio.run(_read(Here.read(), days))
    if as_json:
        for row in rows:
            print_json(to_jsonable_python(row))
    elif not rows:
        say(f"最近 {days} 天没有调用过模型。")
    else:
        titles = ("日期", "聊天", "调用", "输入", "缓存命中", "输出", "花费")
        lines = [(str(row.day), row.chat or "其他", *_figures([row])) for row in rows]
        show_table(titles, [*lines, ("合计", "", *_figures(rows))])
        if any(row.cost is None for row in rows):
            say("设置 PERSONA__LLM__PRICES 之后就能算出花费。", dim=True)


async def _read(here: Here, days: int) -> list[Spending]:
    async with here.stored() as app:
        return await spending(app.parts, days)


def _figures(rows: list[Spending]) -> tuple[str, ...]:
    inputs, costs = sum(row.input_tokens for row in rows), [row.cost for row in rows]
    return (
        str(sum(row.calls for row in rows)),
        f"{inputs:,}",
        f"{sum(row.cached_tokens for row in rows) / max(inputs, 1):.0%}",
        f"{sum(row.output_tokens for row in rows):,}",
        "-" if None in costs else f"{sum(filter(None, costs)):.4f}",
    )
