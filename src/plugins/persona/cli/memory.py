"""`qq-persona memory …` and `qq-persona sleep`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Annotated, Any

import typer

from persona.cli.home import Here
from persona.cli.options import AsJson
from persona.cli.terminal import answer_lines, is_interactive, print_json, say, show_table
from persona.conversation.parts import Parts
from persona.core.chat import Chat, Person
from persona.core.errors import PersonaError
from persona.core.memory import LASTING, WORKING, Kind, Memory
from persona.operations import memory_care
from persona.operations.sleep import Sleeper
from persona.store.memories import Scope, Selection

memory_app = typer.Typer(help="查看和修改角色的记忆。", no_args_is_help=True)

_WHERE = "group:群号、private:QQ号，或者 canon（角色自己的设定，哪里都记得）。"
Where = Annotated[str | None, typer.Argument(metavar="CHAT", help=_WHERE)]
JsonLines = Annotated[bool, typer.Option("--json", help='从标准输入每行读一个 {"chat", "text"}。')]
Salience = Annotated[int | None, typer.Option(min=0, max=100, help="有多要紧；80 以上就不会淡忘。")]
Yes = Annotated[bool, typer.Option("--yes", help="不再确认。")]


@memory_app.command()
def add(
    chat: Where = None,
    text: Annotated[str | None, typer.Argument(help="要记的事。")] = None,
    person: Annotated[str | None, typer.Option(help="这是谁的事：QQ 号。")] = None,
    salience: Salience = None,
    as_json: JsonLines = False,
) -> None:
    """记一件事。只有一字不差的才会合并。"""
    with Here.read().running() as (app, run):
        parts = app.parts

        def keep(request: Mapping[str, Any]) -> dict[str, Any]:
            memory = run(parts.memories.store(_draft(parts, request)))
            return memory_care.describe(memory, parts.clock.now())

        if as_json and chat is None:
            answer_lines(keep, "chat", "text")
        else:
            kept = keep(_given(chat, text) | {"person": person, "salience": salience})
            print_json(kept) if as_json else say(f"记下了，编号 {kept['id'][:8]}")
        while run(parts.memories.embed_missing()):
            run(parts.database.announce_change())


@memory_app.command()
def search(
    chat: Where = None,
    text: Annotated[str | None, typer.Argument(help="像在聊天里那样问。")] = None,
    as_json: JsonLines = False,
) -> None:
    """最相关的十条。不会加深任何记忆。"""
    with Here.read().running() as (app, run):

        def best(request: Mapping[str, Any]) -> list[Memory]:
            return run(memory_care.search(app.parts, _chat(request["chat"]), request["text"]))

        def report(request: Mapping[str, Any]) -> dict[str, Any]:
            now = app.parts.clock.now()
            return {"memories": [memory_care.describe(each, now) for each in best(request)]}

        if as_json and chat is None:
            answer_lines(report, "chat", "text")
        elif as_json:
            print_json(report(_given(chat, text)))
        else:
            _show(app.parts, best(_given(chat, text)))


@memory_app.command("list")
def list_(
    chat: Where = None,
    person: Annotated[str | None, typer.Option(help="只看这个 QQ 号的。")] = None,
    everything: Annotated[bool, typer.Option("--all", help="连同摘要和被更正掉的。")] = False,
    limit: Annotated[int, typer.Option(min=1, help="最多几条，新的在前。")] = 50,
    as_json: AsJson = False,
) -> None:
    """列出记忆。心里的念头只有数量，见 audit。"""
    kinds = LASTING | WORKING if everything else LASTING
    selection = Selection(Scope(_chat(chat)) if chat else None, person, kinds, "", everything)
    with Here.read().running() as (app, run):
        found = run(app.parts.memories.rows.select(selection, limit))
        if not as_json:
            _show(app.parts, found)
        for memory in found if as_json else ():
            print_json(memory_care.describe(memory, app.parts.clock.now()))


@memory_app.command()
def edit(
    memory_id: Annotated[str, typer.Argument(metavar="ID", help="编号，写开头几位就行。")],
    text: Annotated[str | None, typer.Argument(help="新的内容：要点｜细节。")] = None,
    salience: Salience = None,
) -> None:
    """改一条记忆。"""
    with Here.read().running() as (app, run):
        old = run(memory_care.with_id(app.parts, memory_id))
        _show(app.parts, [run(memory_care.edit(app.parts, old, text, salience))])


@memory_app.command()
def delete(ids: Annotated[list[str], typer.Argument(help="编号，写开头几位就行。")]) -> None:
    """删掉几条记忆。"""
    with Here.read().running() as (app, run):
        chosen = [run(memory_care.with_id(app.parts, each)) for each in ids]
        say(f"删掉了 {run(memory_care.delete(app.parts, chosen))} 条。")


@memory_app.command()
def clear(
    chat: Where = None,
    person: Annotated[str | None, typer.Option(help="改为抹去这个 QQ 号在各处的一切。")] = None,
    yes: Yes = False,
) -> None:
    """清空一个聊天的记忆，或者抹去一个人。找不回来。"""
    if (chat is None) == (person is None):
        raise PersonaError("要清空什么", "写一个聊天，或者 --person QQ号")
    if not yes and not (is_interactive() and typer.confirm("找不回来，确定吗？")):
        raise PersonaError("没有清空", "确定要清空就加 --yes")
    with Here.read().running() as (app, run):
        if person:
            if not run(app.desk.services.forgetting.erase(person.strip())):
                raise PersonaError("没有这个人的记录，什么也没抹去", "要写 QQ 号，不是昵称")
            say("已经抹去了。")
        else:
            say(f"清掉了 {run(memory_care.clear(app.parts, _chat(chat or '')))} 条。")


@memory_app.command()
def audit(as_json: AsJson = False) -> None:
    """记了多少，求证过几次，被否认的占多少。"""
    with Here.read().running() as (app, run):
        report = run(memory_care.audit(app.parts))
    if as_json:
        print_json(report)
        return
    kinds = "，".join(f"{Kind(kind).meaning} {count}" for kind, count in report["by_kind"].items())
    say(f"记忆 {report['total']} 条" + (f"（{kinds}）" if kinds else ""))
    say(f"想起过 {report['recalls']} 次，被更正 {report['corrections']} 条")
    say(f"心里的念头 {report['thoughts']} 个")
    rate = "" if report["denial_rate"] is None else f"，否认率 {report['denial_rate']:.0%}"
    say("求证 {probes} 次，确认 {confirmed} 次，否认 {denied} 次".format(**report) + rate)


def sleep(as_json: AsJson = False) -> None:
    """现在就睡一觉：每个聊过的聊天调用一次模型，整理记忆，写日记。"""
    with Here.read().running(talking=True) as (app, run):
        night = run(Sleeper(app.parts).sleep())
    if as_json:
        print_json(asdict(night))
    elif not night.failures and not any(each.called for each in night.chats):
        say("没有新的聊天要整理。")
    for each in (chat for chat in night.chats if chat.called and not as_json):
        say(f"{each.chat}：回想了 {each.lines} 条，记住 {each.kept} 件，淡忘 {each.faded} 件")
    if night.failures:
        raise typer.Exit(1)


def _chat(text: str) -> Chat | None:
    try:
        return None if text == "canon" else Chat.parse(text.replace("：", ":").strip())
    except ValueError:
        raise PersonaError("看不懂这是哪个聊天", "写成 group:群号、private:QQ号 或 canon") from None


def _given(chat: str | None, text: str | None) -> dict[str, Any]:
    if chat is None or text is None:
        raise PersonaError("缺少聊天或内容", "像这样写：group:123 阿青对花生过敏")
    return {"chat": chat, "text": text}


def _draft(parts: Parts, request: Mapping[str, Any]) -> Memory:
    memory = parts.memories.draft(
        _chat(request["chat"]), request["text"], str(request.get("details") or "")
    )
    if (salience := request.get("salience")) is not None:
        if type(salience) is not int or not 0 <= salience <= 100:
            raise PersonaError("salience 不对", "写 0 到 100 的整数")
        memory = replace(memory, salience=salience)
    if not (person := str(request.get("person") or "")):
        return memory
    if not (person.isascii() and person.isalnum()):  # under a nickname, nobody could erase it
        raise PersonaError("不知道这是谁的事", "person 写 QQ 号，不是昵称")
    return replace(memory, about=Person(person, ""))


def _show(parts: Parts, memories: Sequence[Memory]) -> None:
    now, zone = parts.clock.now(), parts.settings.zone
    rows = [
        (
            each.id[:8],
            str(each.chat or "canon"),
            f"{each.at.astimezone(zone):%Y-%m-%d}",
            each.kind.meaning,
            "已更正" if each.superseded else each.clarity(now).meaning,
            each.text,
        )
        for each in memories
    ]
    show_table(("编号", "聊天", "日期", "类型", "清晰度", "内容"), rows) if rows else say(
        "没有记忆。"
    )
