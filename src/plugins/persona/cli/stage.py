"""`qq-persona theater` and `qq-persona audition`."""

import asyncio
from dataclasses import asdict, replace
from typing import Annotated

import typer

from persona.character.cast import Role, find_role
from persona.cli.home import Here
from persona.cli.local import LocalOption, using_model
from persona.cli.screen import Screen, next_line
from persona.cli.terminal import is_interactive, print_json, say, show_table, warn
from persona.core.chat import Chat, Message, Person, Rank
from persona.core.errors import PersonaError
from persona.core.settings import AccessSettings
from persona.llm.model import Model
from persona.llm.providers import resolve_endpoints
from persona.operations import audition as auditions
from persona.operations.theater import SCENE_LINES

_STAGE, _DIRECTOR = Chat("group", "theater"), Person("terminal", "观众")


def theater(
    cast: Annotated[list[str], typer.Argument(metavar="ID…", help="两个或更多角色：编号或名字。")],
    topic: Annotated[str, typer.Option(help="聊什么。")] = "",
    lines: Annotated[int, typer.Option(min=1, max=100, help="最多几轮。")] = SCENE_LINES,
    local: LocalOption = None,
) -> None:
    """让几个角色在终端里聊一场。"""
    here = Here.read()
    roles = [find_role(here.home, each) for each in cast]
    if len(roles) < 2:
        raise PersonaError("一场戏至少要两个角色", "用 qq-persona cast list 看有谁")
    with using_model(here, local) as here:
        settings = here.settings.model_copy(update={"access": AccessSettings()})
        asyncio.run(_play(replace(here, settings=settings), roles, topic, lines))


async def _play(here: Here, roles: list[Role], topic: str, lines: int) -> None:
    async with here.stored(talking=True) as app:
        # The host answers the first guest, so the last one named hosts and the first one opens.
        host, stage, screen = (
            app.troupe.engine(roles[-1].home),
            app.desk.services.theater,
            Screen(False),
        )
        await host.reset(_STAGE)

        def remark(text: str) -> Message:
            return Message(_STAGE, _DIRECTOR, text, app.parts.clock.now(), rank=Rank.OPERATOR)

        scene = await stage.invite(host, roles[:-1], remark(""), screen, lines, topic)
        while True:
            await asyncio.gather(*stage.tasks())
            if scene.ending:
                raise PersonaError("这场戏提前结束了", scene.ending.rstrip("。"))
            if not scene.is_open or not is_interactive():
                return
            warn("叫一个角色的名字接着聊，/floor 看谁在跟谁说，/quit 结束。")
            if (line := await next_line()) in (None, "/quit"):
                return
            if line == "/floor":
                say("\n".join(scene.floor.describe()), dim=True)
            elif line:
                await stage.hear(host, remark(line), screen)


def audition(
    names: Annotated[
        list[str] | None, typer.Option("--model", help="同一家的另一个模型；可以写几次。")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="每个模型一行。")] = False,
    local: LocalOption = None,
) -> None:
    """让每个设置了的模型演同样的六场，并排比较。"""
    with using_model(Here.read(), local) as here:
        results = asyncio.run(_audition(here, names or []))
    for result in results if as_json else ():
        print_json(asdict(result))
    if not as_json:
        scenes = [
            (f"{t}\n{asked}", *(r.replies[t] for r in results))
            for t, asked in auditions.SCENES.items()
        ]
        show_table(("", *(result.model for result in results)), [*scenes, *_figures(results)])
    if not any(result.answered for result in results):
        raise typer.Exit(1)


async def _audition(here: Here, names: list[str]) -> list[auditions.Performance]:
    async with here.stored(talking=True) as app:
        llm, known = here.settings.llm, {model.name for model in app.parts.models}
        main = resolve_endpoints(llm)[0]
        extra = [
            Model(replace(main, model=n), llm, app.parts.clock) for n in names if n not in known
        ]
        try:
            return [
                await auditions.audition(app.parts, model) for model in (*app.parts.models, *extra)
            ]
        finally:
            for model in extra:
                await model.close()


def _figures(results: list[auditions.Performance]) -> list[tuple[str, ...]]:
    return [
        ("初稿被拦", *(f"{each.lint_rate:.0%}" for each in results)),
        ("平均字数", *(f"{each.length:.0f}" for each in results)),
        ("重复", *(str(each.repeats) for each in results)),
        ("用时", *(f"{each.seconds:.1f} 秒" for each in results)),
        ("token", *(str(each.tokens) for each in results)),
        ("花费", *("-" if each.cost is None else f"{each.cost:.4f}" for each in results)),
    ]
