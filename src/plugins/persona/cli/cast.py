"""`qq-persona cast …`."""

from typing import Annotated, Literal

import typer

from persona.character import cast
from persona.cli.home import Here, parse_chat
from persona.cli.terminal import ask, is_interactive, print_json, say, show_table
from persona.core.clock import SystemClock
from persona.core.errors import PersonaError
from persona.operations.new_home import add_member
from persona.operations.snapshots import note_written

cast_app = typer.Typer(help="几个角色，各在哪里说话。", no_args_is_help=True)

Who = Annotated[str, typer.Argument(metavar="ID", help="编号或名字。")]


@cast_app.command("list")
def list_(as_json: Annotated[bool, typer.Option("--json", help="每个角色一行。")] = False) -> None:
    """列出角色，以及各自绑在哪里。"""
    here = Here.read()
    with here.running() as (app, run):
        bindings = run(app.troupe.bindings())
    default, rows = cast.default_member(here.home), []
    for role, places in bindings.items():
        name, folder = next(iter(role.names), ""), role.home.character.relative_to(here.home.root)
        where = ["默认", *places] if role.home == default else places
        rows.append((role.id, name, folder.as_posix(), "、".join(where)))
        if as_json:
            print_json(
                {"id": role.id, "name": name, "default": role.home == default, "bound": places}
            )
    if not as_json:
        show_table(("编号", "名字", "文件夹", "用在"), rows)


@cast_app.command()
def new(
    name: Annotated[str, typer.Argument(help="角色的名字。")],
    letters: Annotated[str | None, typer.Option("--id", help="编号的字母；默认是拼音。")] = None,
    kind: Annotated[Literal["minimal", "full"], typer.Option("--template")] = "minimal",
) -> None:
    """从模板建一个新角色。"""
    here, stem = Here.read(), letters or cast.stem_for(name)
    if not letters and not name.isascii() and is_interactive():
        stem = ask("编号用这个拼音吗？不对就改", stem)
    home = add_member(here.home, name, stem.upper().partition("-")[0], kind)
    say(f"建好了 {home.member}，文件在 {home.character.relative_to(home.root)}")
    note_written(home, SystemClock(), "cast new")
    say(f"让 ta 上场：qq-persona cast use {home.member} group:群号", dim=True)


@cast_app.command()
def use(
    who: Annotated[str, typer.Argument(metavar="ID", help="编号或名字；default 是解除绑定。")],
    where: Annotated[
        str, typer.Argument(help="group:群号、private:QQ号 或 account:机器人的QQ号。")
    ],
) -> None:
    """让一个角色在一个聊天里，或者一个账号的所有聊天里说话。不用重启。"""
    here = Here.read()
    role = None if who == "default" else _find(here, who)
    with here.running() as (app, run):
        if where.startswith("account:"):
            run(app.troupe.bind_account(where.removeprefix("account:"), role))
        else:
            run(app.troupe.bind_chat(parse_chat(where), role))
    say(f"{where} 换成 {role} 了。" if role else f"{where} 不再单独绑定。")


@cast_app.command()
def default(who: Who) -> None:
    """没有绑定的地方由谁说话。不用重启。"""
    here = Here.read()
    role = _find(here, who)
    with here.running() as (app, run):
        cast.make_default(role)
        run(app.database.announce_change())
    say(f"默认的角色是 {role} 了。")


def _find(here: Here, who: str) -> cast.Role:
    while True:
        try:
            return cast.find_role(here.home, who)
        except PersonaError as error:
            if not is_interactive():
                raise
            who = ask(str(error).rstrip("。"))
