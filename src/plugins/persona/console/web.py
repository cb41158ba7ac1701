"""The web app. Every route passes through `_Guard`, so none can forget to ask who is there."""

from contextlib import nullcontext
from dataclasses import dataclass

from starlette import routing
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from persona.character.looking import only_looking
from persona.console.access import Gate, TooManyGuesses
from persona.console.pages import ROUTES
from persona.console.sandbox import Sandboxes
from persona.console.service import Service
from persona.console.visit import Gone, Route, Visit
from persona.core.errors import FileError, PersonaError, StoreError
from persona.core.log import log_failure

_MOST_FILES = 200
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class _Stranger(PersonaError):
    def __init__(self) -> None:
        super().__init__("还没有登录，或者登录过期了", "在新的标签页里重新登录，再回来试")


class _Forged(PersonaError):
    def __init__(self) -> None:
        super().__init__("这个请求不是从现在的控制台页面发出的", "刷新页面再试")


class _TooLarge(PersonaError):
    def __init__(self, limit: int) -> None:
        size = f"{limit // 2**20} MB" if limit >= 2**20 else f"{limit // 1024} KB"
        super().__init__(f"一次最多提交 {size}", "分几次来，或者换个小一点的")


_STATUS: dict[type[PersonaError], int] = {
    _Stranger: 401,
    _Forged: 403,
    Gone: 404,
    FileError: 409,
    _TooLarge: 413,
    TooManyGuesses: 429,
    StoreError: 503,
}


def build(service: Service, gate: Gate) -> ASGIApp:
    sandboxes = Sandboxes(service)
    router = routing.Router(
        [
            routing.Mount("/static", StaticFiles(packages=[("persona.console", "static")])),
            *(
                routing.Route(r.path, _Guard(r, service, gate, sandboxes), methods=[r.method])
                for r in ROUTES
            ),
        ]
    )

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                is_static = "/static/" in scope["path"] and message["status"] < 400
                headers.setdefault("Cache-Control", "max-age=86400" if is_static else "no-store")
            await send(message)

        await router(scope, receive, send_with_headers)

    return app


@dataclass(frozen=True)
class _Guard:
    route: Route
    service: Service
    gate: Gate
    sandboxes: Sandboxes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, _limited(receive, self.route.limit))
        is_look = self.route.method == "GET" or self.route.is_preview
        with only_looking() if is_look else nullcontext():
            response = await self._respond(Visit(request, self.service, self.gate, self.sandboxes))
        await response(scope, receive, send)

    async def _respond(self, visit: Visit) -> Response:
        try:
            response = await self._answer(visit)
        except PersonaError as error:
            response = _refusal(visit, error)
        except (HTTPException, MultiPartException, ClientDisconnect):
            response = visit.refuse(400, PersonaError("提交的内容不完整或太多", "刷新页面再试"))
        except Exception as error:  # noqa: BLE001
            log_failure(f"控制台的 {self.route.path} 出错了", error)
            response = visit.refuse(500, PersonaError("程序出错了", "详情在日志里"))
        finally:
            await visit.form.close()
        return response

    async def _answer(self, visit: Visit) -> Response:
        request = visit.request
        by_cookie = not self.route.is_open and not self._identify(visit)
        if self.route.method == "POST":
            if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
                raise _Forged
            length = request.headers.get("content-length", "")
            if length.isdecimal() and int(length) > self.route.limit:
                raise _TooLarge(self.route.limit)
            visit.form = await request.form(max_files=_MOST_FILES, max_part_size=self.route.limit)
            if by_cookie and not self.gate.is_csrf_for(visit.session, visit.text("csrf")):
                raise _Forged
        if not self.route.is_open:
            await visit.app.database.look_for_outside_changes()
        return await self.route.answer(visit)

    def _identify(self, visit: Visit) -> bool:
        """Whether it came with the token itself, which no other site can make a browser send."""
        scheme, _, token = visit.request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if not self.gate.admits(token.strip(), visit.address):
                raise _Stranger
            visit.session = "bearer"
            return True
        session = visit.request.cookies.get(visit.cookie_name, "")
        if not self.gate.knows(session):
            raise _Stranger
        visit.session = session
        return False


def _refusal(visit: Visit, error: PersonaError) -> Response:
    request = visit.request
    is_browsing = request.method == "GET" and "text/html" in request.headers.get("accept", "")
    if isinstance(error, _Stranger) and is_browsing:
        return RedirectResponse(visit.url("/login"), 303)
    status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 400)
    response = visit.refuse(status, error)
    if isinstance(error, TooManyGuesses):
        response.headers["Retry-After"] = str(error.seconds)
    elif isinstance(error, _Stranger):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _limited(receive: Receive, limit: int) -> Receive:
    """A body may come in chunks, with no length given."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise _TooLarge(limit)
        return message

    return counting
