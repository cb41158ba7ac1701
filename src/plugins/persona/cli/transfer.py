"""`qq-persona import` and `qq-persona export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from persona.cli.home import Here
from persona.cli.options import AsJson
from persona.cli.terminal import print_json, say

if TYPE_CHECKING:
    from persona.operations.importing import Report


def import_(
    path: Annotated[Path, typer.Argument(help="导出的包、角色卡、世界书，或一个文件夹。")],
    as_json: AsJson = False,
) -> None:
    """导入一个角色或一本世界书。不会覆盖已有的东西，也不调用模型。"""
    from persona.operations.importing import import_path

    here = Here.read()
    with here.running() as (app, run):
        report = run(import_path(app.troupe, path, here.home))
    if as_json:
        print_json(report.as_json())
    else:
        _show(report)


def export(
    file: Annotated[Path, typer.Argument(help="写到哪里；以 .png 结尾就是角色卡。")],
    public: Annotated[bool, typer.Option("--public", help="不带任何人的资料。")] = False,
    card: Annotated[bool, typer.Option("--card", help="导出 V2 PNG 角色卡。")] = False,
) -> None:
    """把角色导出成一个包，或一张不带任何人记忆的角色卡。"""
    from persona.operations.bundle import export_bundle
    from persona.operations.card_export import export_card

    is_card = card or file.suffix.lower() == ".png"
    with Here.read().running() as (app, run):
        if is_card:
            run(export_card(app.parts, file))
        else:
            run(export_bundle(app.parts, file, public=public))
    say(f"导出到了 {file}", "green")
    if not (is_card or public):
        say("里面有聊天里的人的资料，别公开；要分享就加上 --public。", "yellow")


def _show(report: "Report") -> None:
    role = report.role
    folder = role.home.character.relative_to(role.home.root)
    done = "世界书给了" if report.kind == "lorebook" else "导入了"
    say(f"{done} {role}，文件在 {folder}", "green")
    for field, went in report.placements:
        say(f"  {field} → {went}")
    for warning in report.warnings:
        say(f"注意：{warning}。", "yellow")
    if report.is_default:
        say("试着聊聊：qq-persona chat", dim=True)
    elif report.kind != "lorebook":
        say(f"让 ta 上场：qq-persona cast use {role.id} group:群号", dim=True)
