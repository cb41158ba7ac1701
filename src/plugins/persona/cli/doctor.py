"""`qq-persona doctor`."""

import asyncio
from collections.abc import AsyncIterator

import typer

from persona.app import open_app
from persona.cli.home import Here
from persona.cli.terminal import say
from persona.core.log import log_to_stderr
from persona.operations.checkup import (
    Check,
    check_connection,
    check_continuity,
    check_database,
    check_files,
    check_models,
)

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failed": ("✗", "red")}


def doctor() -> None:
    """逐项检查文件、模型、数据库和 QQ 连接，告诉你怎么修。"""
    here = Here.read()
    log_to_stderr("CRITICAL")  # the report says it all
    if not asyncio.run(_report(here)):
        raise typer.Exit(1)


async def _report(here: Here) -> bool:
    healthy = True
    async for check in _checks(here):
        mark, colour = _MARKS[check.state]
        say(f"{mark} {check.part}：{check.finding}", colour)
        if check.fix:
            say(f"  → {check.fix}")
        healthy &= check.state != "failed"
    return healthy


async def _checks(here: Here) -> AsyncIterator[Check]:
    async with open_app(here.settings, here.home, talking=False) as app:
        for check in check_files(app.parts.files.read()):
            yield check
        for check in await check_models(here.settings.llm, app.parts.clock):
            yield check
        yield await check_database(app.database)
        for check in await check_continuity(app.parts):
            yield check
        yield await check_connection(here.server)
