"""`qq-persona avatar`."""

from pathlib import Path
from typing import Annotated

import typer

from persona.character import CharacterFiles
from persona.cli.home import Here
from persona.cli.terminal import say, show_table, warn
from persona.operations.avatar import Made, avatar_file, make_avatar
from persona.operations.qq_avatar import ask_running_bot


def avatar(
    pictures: Annotated[
        list[Path] | None, typer.Argument(help="候选图片，会用得分最高的。不给就画一张。")
    ] = None,
    draw: Annotated[bool, typer.Option("--draw", help="照人设画一张，换掉现有的。")] = False,
    set_qq: Annotated[bool, typer.Option("--set-qq", help="让运行中的机器人换上它。")] = False,
) -> None:
    """给角色做头像：512 和 1024 像素的 PNG，外加 SVG。"""
    if pictures and draw:
        raise typer.BadParameter("给了图片就不用 --draw")
    here = Here.read()
    if pictures or draw or not avatar_file(here.home).exists():
        character = CharacterFiles(here.home).read()
        _show(make_avatar(here.home, character, pictures or (), draw=draw), here.home.root)
    else:
        say(f"已经有头像了：{avatar_file(here.home)}。要重做，给一张图片或加上 --draw。")
    if not set_qq:
        return
    say("在等机器人换头像，要十几秒……", dim=True)
    with here.running() as (app, run):
        faults = run(ask_running_bot(app.troupe, here.home))
    for account, fault in faults.items():
        (warn if fault else say)(f"QQ {account}：{fault or '头像换好了。'}")
    if any(faults.values()):
        raise typer.Exit(1)


def _show(made: Made, root: Path) -> None:
    if made.rated:
        rows = [
            (r.path.name, "×".join(map(str, r.size)), r.ground.meaning, str(r.score), r.advice)
            for r in made.rated
        ]
        show_table(("图片", "尺寸", "背景", "得分", "评语"), rows)
        say(f"用的是 {made.rated[0].path.name}。")
    elif made.described:
        say(f"照人设里的这些画了一张：{'、'.join(made.described)}")
    else:
        say("人设里没写长相，照名字画了一张。在「身份」里写上发色、发型、瞳色，再加 --draw 重画。")
    for path in made.files:
        say(f"写好了 {path.relative_to(root)}", "green")
    for caveat in made.caveats:
        say(caveat, "yellow")
