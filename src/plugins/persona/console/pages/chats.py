"""Each chat's switches, and the reminders that are waiting."""

from datetime import timedelta

from starlette.responses import Response

from persona.console.visit import Gone, Route, Visit
from persona.conversation.standing import Standing
from persona.core.chat import Chat
from persona.operations.chat_switches import quieten, set_switches
from persona.operations.occasions import KINDS

_LONGEST_QUIET = 24 * 365  # hours


async def _list(visit: Visit) -> Response:
    start, like = visit.number("start"), visit.word("q")
    page = await visit.listings.states(Standing, start, chat_like=like, filled="account")
    parts, chats = visit.parts, [each.chat for each in page.items if each.chat]
    used = {chat: await parts.budget.used_today(chat) for chat in chats}
    latest = {chat: await parts.transcripts.latest(chat, 1) for chat in chats}
    return visit.page("chats", page=page, used=used, latest=latest)


async def _one(visit: Visit) -> Response:
    chat, standing = await _known(visit)
    return visit.page(
        "chat",
        chat=chat,
        standing=standing,
        kinds=KINDS,
        used=await visit.parts.budget.used_today(chat),
        page=await visit.listings.reminders(visit.number("start"), chat),
    )


async def _save(visit: Visit) -> Response:
    chat, _ = await _known(visit)
    await set_switches(
        visit.parts,
        chat,
        interjects=bool(visit.word("interjects")),
        greets=[str(name) for name in visit.form.getlist("greets")],
        quiet_hours=visit.word("quiet_hours"),
        daily_tokens=visit.word("daily_tokens"),
    )
    return visit.done("存好了", visit.url("/chats/one", chat=chat))


async def _quiet(visit: Visit) -> Response:
    (chat, _), hours = await _known(visit), min(visit.number("hours"), _LONGEST_QUIET)
    await quieten(visit.engine, chat, timedelta(hours=hours))
    return visit.done("安静下来了" if hours else "可以说话了", visit.url("/chats/one", chat=chat))


async def _reset(visit: Visit) -> Response:
    chat, _ = await _known(visit)
    await visit.engine.reset(chat)
    return visit.done("这段对话清空了，长期记忆还在", visit.url("/chats/one", chat=chat))


async def _reminders(visit: Visit) -> Response:
    return visit.page("reminders", page=await visit.listings.reminders(visit.number("start")))


async def _cancel(visit: Visit) -> Response:
    reminder = await visit.listings.reminder(visit.word("id"))
    if not reminder or not await visit.parts.reminders.take(reminder):
        raise Gone("没有这条提醒", "它可能已经发出去了")
    return visit.done("取消了", visit.back("/chats/reminders"))


async def _known(visit: Visit) -> tuple[Chat, Standing]:
    chat = visit.chat()
    if not (found := (await visit.listings.states(Standing, chat=chat, filled="account")).items):
        raise Gone("这个角色没在这个聊天里听到过消息", "先在 QQ 上跟它说句话")
    return chat, found[0].state


ROUTES = (
    Route("GET", "/chats", _list),
    Route("GET", "/chats/one", _one),
    Route("POST", "/chats/one", _save),
    Route("POST", "/chats/quiet", _quiet),
    Route("POST", "/chats/reset", _reset),
    Route("GET", "/chats/reminders", _reminders),
    Route("POST", "/chats/reminders/cancel", _cancel),
)
