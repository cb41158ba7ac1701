"""`qq-persona lore`."""

import asyncio
from dataclasses import asdict
from typing import Annotated

import typer

from persona.app import open_app
from persona.character.lore.verdicts import Why
from persona.cli.home import Here, parse_chat
from persona.cli.options import AsJson
from persona.cli.terminal import print_json, say, show_table
from persona.core.chat import Chat
from persona.core.errors import StoreError
from persona.core.log import log_to_stderr
from persona.operations.lore import Review, Trial, review_lore, try_lore

lore_app = typer.Typer(help="试用和检查世界书，给聊天写作者注释。", no_args_is_help=True)

_FEW = 20
_UNREMARKABLE = (Why.NO_KEY.name, Why.DISABLED.name)


@lore_app.command("test")
def try_out(
    texts: Annotated[list[str], typer.Argument(help="一条或几条消息，最新的写在最后。")],
    chat: Annotated[str | None, typer.Option(help="接在这个聊天的记录和计时之后。")] = None,
    everything: Annotated[bool, typer.Option("--all", help="列出每个没触发的条目。")] = False,
    as_json: AsJson = False,
) -> None:
    """这些话会触发哪些条目，哪些没触发，为什么。"""
    here = Here.read()
    log_to_stderr("ERROR")  # the findings are shown below
    texts = [_typed(text) for text in texts]
    trial = asyncio.run(_try(here, texts, parse_chat(chat) if chat else None))
    if as_json:
        print_json(asdict(trial))
        return
    _show_trial(trial, everything=everything)
    _mention_if_off(here)


@lore_app.command()
def check(as_json: AsJson = False) -> None:
    """找出永远不触发或总是触发的关键词，以及其他不会如你所愿的地方。"""
    here = Here.read()
    review = read_review(here)
    if as_json:
        print_json(asdict(review))
        return
    _show_review(review)
    if not review.findings:
        say("没有发现问题。" if review.books else "还没有世界书，把 JSON 放进 .qq-persona/lore/。")
    _mention_if_off(here)


@lore_app.command()
def note(
    chat: Annotated[str, typer.Argument(help="group:群号 或 private:QQ号。")],
    text: Annotated[str | None, typer.Argument(help="不写就显示现在的。")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="删掉它。")] = False,
) -> None:
    """查看或设置一个聊天的作者注释，它放在倒数第四条消息之前。"""
    if clear and text:
        raise typer.BadParameter("内容和 --clear 只能写一个")
    say(asyncio.run(_note(Here.read(), parse_chat(chat), "" if clear else text and _typed(text))))


def read_review(here: Here) -> Review:
    async def read() -> Review:
        async with open_app(here.settings, here.home, talking=False, stored=False) as app:
            return await review_lore(app.parts)

    log_to_stderr("ERROR")  # the caller shows the findings
    return asyncio.run(read())


def _show_review(review: Review) -> None:
    for book in review.books:
        say(f"世界书 {book.file}：{book.entries} 条，启用 {book.enabled}，常驻 {book.constant}")
    for finding in review.findings:
        say(str(finding), "yellow")


def _typed(argument: str) -> str:
    """Under an ASCII locale, Python hands over Chinese arguments as escaped bytes."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


async def _try(here: Here, texts: list[str], chat: Chat | None) -> Trial:
    unstored = open_app(here.settings, here.home, talking=False, stored=False)
    async with here.stored() if chat else unstored as app:
        return await try_lore(app.parts, texts, chat)


async def _note(here: Here, chat: Chat, text: str | None) -> str:
    async with here.stored() as app:
        notes = app.parts.lore.notes
        if text is None:
            return (await notes.get(chat)).text or f"{chat} 还没有作者注释。"
        notes.put(chat, text, typed_in_chat=False)
        if not await app.database.flush():
            raise StoreError("作者注释没能存进数据库", "用 qq-persona doctor 看看原因")
        await app.database.announce_change()
        return f"{chat} 的作者注释{'存好了' if text.strip() else '删掉了'}。"


def _show_trial(trial: Trial, *, everything: bool) -> None:
    for finding in trial.findings:
        say(str(finding), "yellow")
    say(f"触发了 {len(trial.fired)} 条，约 {trial.tokens} token，预算 {trial.budget}", "green")
    if trial.fired:
        rows = (
            (each.title, each.book, f"{each.why} {each.key}", each.place, str(each.tokens))
            for each in trial.fired
        )
        show_table(("条目", "世界书", "原因", "位置", "token"), rows)
    say(f"没触发 {len(trial.missed)} 条")
    lists_all = everything or len(trial.missed) <= _FEW
    listed = [each for each in trial.missed if lists_all or each.code not in _UNREMARKABLE]
    if listed:
        show_table(("条目", "世界书", "原因"), ((e.title, e.book, e.why) for e in listed))
    if unlisted := len(trial.missed) - len(listed):
        say(f"其中 {unlisted} 条是停用的或没有出现关键词，加 --all 可以列出来。", dim=True)


def _mention_if_off(here: Here) -> None:
    if not here.settings.has("lore"):
        say("PERSONA__SWITCHED_OFF 里有 lore，所以聊天时不会用到世界书。", "yellow")
