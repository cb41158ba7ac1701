"""`qq-persona backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from persona.cli.home import Here
from persona.cli.terminal import is_interactive, say
from persona.core.clock import SystemClock
from persona.operations import backup as backups
from persona.operations.bundle.rows import database_url
from persona.store.opening import file_of


def backup(
    path: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="默认放在 data/backups/。")
    ] = None,
    with_env: Annotated[bool, typer.Option("--with-env", help="连 .env 和密钥一起备份。")] = False,
) -> None:
    """把所有角色和整个数据库备份成一个文件。不用停机。"""
    here = Here.read()
    if path and path.is_dir():
        path /= backups.dated_path(here.home, "home", SystemClock().now(), ".zip").name
    with here.running() as (app, run):
        say(f"备份好了：{run(backups.back_up(app.parts, path, with_env=with_env))}")
    secrets = "和 .env 里的密钥，别给别人" if with_env else "，别给别人；.env 不在里面"
    say(f"里面有聊天记录{secrets}。", dim=True)


def restore(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="backup 做的文件。")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="不再确认。")] = False,
) -> None:
    """让所有角色和数据库回到备份时的样子。现在的样子会先存一份。"""
    here = Here.read()
    backups.check_backup(path, here.home)
    if is_interactive() and not yes and not typer.confirm("所有角色都会回到备份时的样子，继续吗"):
        raise typer.Exit(1)
    file = file_of(database_url(here.settings, here.home))
    if file and (aside := backups.set_aside_if_corrupt(file, here.home, SystemClock().now())):
        say(f"原来的数据库损坏了，已移到 {aside}。正在运行的机器人要重启一次。", "yellow")
    with here.running() as (app, run):
        restored = run(backups.restore(app.parts, path))
    say(f"恢复好了。想反悔：qq-persona restore {restored.replaced.relative_to(here.home.root)}")
    if restored.env:
        say(f"备份里的设置写在了 {restored.env.name}，核对一下再用。", "yellow")
