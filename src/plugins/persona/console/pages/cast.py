"""The cast, and who speaks where."""

import asyncio
import unicodedata

from starlette.responses import Response

from persona.character import cast
from persona.console.visit import Route, Visit
from persona.core.chat import Chat
from persona.core.errors import PersonaError
from persona.operations.new_home import add_member

_LONGEST_NAME = 24


async def _page(visit: Visit) -> Response:
    places, default = await visit.app.troupe.places(), cast.default_member(visit.home)
    return visit.page("cast", places=places, default=default)


async def _add(visit: Visit) -> Response:
    if not 0 < len(name := visit.word("name")) <= _LONGEST_NAME:
        raise PersonaError("这个名字用不了", f"写 1 到 {_LONGEST_NAME} 个字")
    stem = await asyncio.to_thread(cast.stem_for, name)
    home = await asyncio.to_thread(add_member, visit.home, name, stem, "minimal")
    await visit.app.database.announce_change()
    return visit.done(f"建好了 {home.member}", visit.url("/character", **{"as": home.member}))


async def _make_default(visit: Visit) -> Response:
    cast.make_default(await _role(visit))
    await visit.app.database.announce_change()
    return visit.done("换好了", visit.url("/character/cast"))


async def _bind(visit: Visit) -> Response:
    await _seat(visit, await _role(visit))
    return visit.done("绑好了", visit.url("/character/cast"))


async def _unbind(visit: Visit) -> Response:
    await _seat(visit, None)
    return visit.done("不再单独绑定了", visit.url("/character/cast"))


async def _seat(visit: Visit, role: cast.Role | None) -> None:
    kind, number = visit.word("kind"), unicodedata.normalize("NFKC", visit.word("number"))
    if kind not in ("group", "private", "account") or not (number.isascii() and number.isdecimal()):
        raise PersonaError("不知道绑在哪里", "群号和 QQ 号只能是数字")
    if kind == "account":
        await visit.app.troupe.bind_account(number, role)
    else:
        await visit.app.troupe.bind_chat(Chat.parse(f"{kind}:{number}"), role)


async def _role(visit: Visit) -> cast.Role:
    roles = await asyncio.to_thread(cast.roles, visit.home)
    return next(role for role in roles if role.home == visit.home)


ROUTES = (
    Route("GET", "/character/cast", _page),
    Route("POST", "/character/cast", _add),
    Route("POST", "/character/cast/default", _make_default),
    Route("POST", "/character/cast/bind", _bind),
    Route("POST", "/character/cast/unbind", _unbind),
)
