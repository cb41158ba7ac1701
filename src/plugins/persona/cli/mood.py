"""`qq-persona mood …`."""

from typing import Annotated

import typer

from persona.cli import feelings
from persona.cli.terminal import answer_lines, is_interactive, print_json, read_line, say
from persona.mind import reading

mood_app = typer.Typer(help="读一句话的情绪，或者看角色（模拟出来的）心情。", no_args_is_help=True)
mood_app.command()(feelings.show)
mood_app.command()(feelings.audit)


@mood_app.command()
def read(
    text: Annotated[str | None, typer.Argument(help="不写就从标准输入读，一行一句。")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help='每行读一个 {"text"}，写一个 {"family"}。')
    ] = False,
) -> None:
    """看角色会从一句话里读出什么情绪。不调用模型。"""
    if as_json and text is not None:
        print_json(_as_json(text))
    elif as_json:
        answer_lines(lambda request: _as_json(request["text"]), "text")
    else:
        if text is None and is_interactive():
            say("一行输入一句，Ctrl-C 结束。", dim=True)
        for found in map(reading.read, iter(read_line, None) if text is None else [text]):
            aim = "，冲着角色来的" if found.at_character else ""
            say(f"{found.emotion} {found.strength:.0%}{aim}" if found.emotion else "没读出情绪。")


def _as_json(text: str) -> dict[str, object]:
    found = reading.read(text)
    return {
        "family": reading.family_of(found.emotion),
        "emotion": found.emotion,
        "strength": round(found.strength, 2),
        "at_character": found.at_character,
    }
