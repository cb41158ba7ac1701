"""Logging in and out."""

from starlette.responses import Response

from persona.console.access import SESSION_LENGTH, TOKEN_FILE
from persona.console.entrance import PREFIX
from persona.console.visit import Route, Visit
from persona.core.errors import PersonaError


async def _form(visit: Visit) -> Response:
    return visit.page("login", token_file=TOKEN_FILE)


async def _log_in(visit: Visit) -> Response:
    if not visit.gate.admits(visit.word("token"), visit.address, or_ticket=True):
        return visit.refuse(401, PersonaError("口令不对，或者链接已经用过了", "重新复制一遍口令"))
    response = visit.done("", visit.url("/"))
    response.set_cookie(
        visit.cookie_name,
        visit.gate.new_session(),
        max_age=int(SESSION_LENGTH.total_seconds()),
        path=PREFIX,
        secure=visit.request.url.scheme == "https",
        httponly=True,
        samesite="strict",
    )
    return response


async def _log_out(visit: Visit) -> Response:
    visit.gate.end(visit.session)
    response = visit.done("已退出", f"{PREFIX}/login")
    response.delete_cookie(visit.cookie_name, PREFIX)
    return response


ROUTES = (
    Route("GET", "/login", _form, is_open=True),
    Route("POST", "/login", _log_in, is_open=True),
    Route("POST", "/logout", _log_out),
)
