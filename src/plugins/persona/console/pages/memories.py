"""Memories: looking through them, mending them, and erasing a person."""

import unicodedata

from starlette.responses import Response

from persona.console.visit import Route, Visit
from persona.core.errors import PersonaError
from persona.core.knowing import knowing_of
from persona.core.memory import LASTING, Kind
from persona.operations import memory_care
from persona.store.listings import PAGE_SIZE, Page
from persona.store.memories import Scope, Selection

_KINDS = [kind for kind in Kind if kind in LASTING]


async def _list(visit: Visit) -> Response:
    chat, start = visit.any_chat(), visit.number("start")
    selection = Selection(
        scope=Scope(chat) if chat else None,
        person=visit.word("person") or None,
        kinds=[kind for kind in _KINDS if kind == visit.word("kind")] or _KINDS,
        containing=visit.word("q"),
    )
    found = await visit.parts.memories.rows.select(selection, PAGE_SIZE + 1, start)
    return visit.page("memories", page=Page.cut(found, start), kinds=_KINDS, knowing_of=knowing_of)


async def _add(visit: Visit) -> Response:
    await visit.parts.memories.keep(visit.any_chat(), visit.word("text"))
    return visit.done("记下了", visit.url("/mind"))


async def _edit(visit: Visit) -> Response:
    old = await memory_care.with_id(visit.parts, visit.word("id"))
    await memory_care.edit(visit.parts, old, visit.word("text"), min(visit.number("salience"), 100))
    return visit.done("改好了", visit.back("/mind"))


async def _delete(visit: Visit) -> Response:
    memory = await memory_care.with_id(visit.parts, visit.word("id"))
    await memory_care.delete(visit.parts, [memory])
    return visit.done("删掉了", visit.back("/mind"))


async def _erase(visit: Visit) -> Response:
    person = unicodedata.normalize("NFKC", visit.word("person"))
    if not (person.isascii() and person.isdecimal()):
        raise PersonaError("不知道是哪个人", "写上这个人的 QQ 号，不是昵称")
    if not await visit.app.desk.services.forgetting.erase(person):
        raise PersonaError("没有这个人的记录", "看看 QQ 号有没有写错")
    return visit.done("这个人的记录都抹去了", visit.url("/mind"))


ROUTES = (
    Route("GET", "/mind", _list),
    Route("POST", "/mind/add", _add),
    Route("POST", "/mind/edit", _edit),
    Route("POST", "/mind/delete", _delete),
    Route("POST", "/mind/erase", _erase),
)
