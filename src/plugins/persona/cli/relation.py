"""`qq-persona relation …`."""

from collections.abc import Sequence
from typing import Annotated

import typer
from pydantic_core import to_jsonable_python

from persona.cli.home import Here, parse_chat
from persona.cli.options import AsJsonLines
from persona.cli.reports import AnyChat, chat_if_given, with_parts
from persona.cli.terminal import print_json, say, show_table
from persona.conversation.parts import Parts
from persona.core.errors import PersonaError
from persona.mind.relations import Bond
from persona.operations.relations import (
    Node,
    as_mermaid,
    examine_relations,
    relations,
    set_relation,
)

relation_app = typer.Typer(help="角色在每个聊天里跟每个人的关系。", no_args_is_help=True)

_Person = Annotated[str | None, typer.Argument(help="QQ 号；私聊不用写。")]


@relation_app.command()
def show(chat: AnyChat = None, person: _Person = None, as_json: AsJsonLines = False) -> None:
    """列出关系、亲近、信任、称呼和上次联系。"""
    where = chat_if_given(chat)
    _show(with_parts(lambda parts: relations(parts, where, person)), as_json)


@relation_app.command("set")
def set_(
    chat: Annotated[str, typer.Argument(help="group:群号 或 private:QQ号。")],
    person: _Person = None,
    bond: Annotated[str | None, typer.Option(help=f"{'、'.join(Bond)}。")] = None,
    closeness: Annotated[float | None, typer.Option(help="亲近，0 到 100。")] = None,
    trust: Annotated[float | None, typer.Option(help="信任，0 到 100。")] = None,
    address: Annotated[str | None, typer.Option(help="怎么称呼对方；留空就是清掉。")] = None,
    as_json: AsJsonLines = False,
) -> None:
    """改一个人在一个聊天里的关系，正在运行的角色马上就用。"""
    where, kind = parse_chat(chat), None if bond is None else _bond(bond)
    node = with_parts(
        lambda parts: set_relation(
            parts, where, person, bond=kind, closeness=closeness, trust=trust, address=address
        )
    )
    _show([node], as_json)


@relation_app.command()
def graph(chat: AnyChat = None, as_json: AsJsonLines = False) -> None:
    """画成 Mermaid 关系图。"""
    where = chat_if_given(chat)

    async def read(parts: Parts) -> tuple[str, list[Node]]:
        return next(iter(parts.files.read().names), "角色"), await relations(parts, where)

    name, nodes = with_parts(read)
    drawn = as_mermaid(name, nodes)
    if as_json:
        print_json(to_jsonable_python({"character": name, "nodes": nodes, "mermaid": drawn}))
    else:
        say(drawn)


@relation_app.command()
def doctor(chat: AnyChat = None, as_json: AsJsonLines = False) -> None:
    """找出对不上的、久没联系的关系。"""
    where = chat_if_given(chat)
    problems = with_parts(lambda parts: examine_relations(parts, where))
    for problem in problems:
        if as_json:
            print_json(to_jsonable_python(problem))
        else:
            say(f"! {problem.chat} 里的 {problem.person}：{problem.why}", "yellow")
            say(f"  → {problem.fix}")
    if not problems and not as_json:
        say("没有发现问题。", "green")


def _bond(text: str) -> Bond:
    english = text.strip().upper().replace("-", "_").replace(" ", "_")
    if found := next((each for each in Bond if english in (each.name, each.value)), None):
        return found
    raise PersonaError("不认识这种关系", f"从这些里选一个：{'、'.join(Bond)}")


def _show(nodes: Sequence[Node], as_json: bool) -> None:
    if as_json:
        for node in nodes:
            print_json(to_jsonable_python(node))
    elif not nodes:
        say("还没有关系记录。跟角色聊过天就会有。")
    else:
        zone = Here.read().settings.zone
        rows = (
            (
                node.chat,
                f"{node.name} {node.person}".strip(),
                node.bond,
                f"{node.closeness:.0f}",
                f"{node.trust:.0f}",
                node.address or "-",
                str(node.last_contact.astimezone(zone).date()) if node.last_contact else "-",
            )
            for node in nodes
        )
        show_table(("聊天", "人", "关系", "亲近", "信任", "称呼", "上次联系"), rows)
