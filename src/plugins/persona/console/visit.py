"""One request, as a page sees it: who asks, about which character, and the ways to answer."""

import unicodedata
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from persona.app import App
from persona.character.cast import default_member, members
from persona.console.access import Gate
from persona.console.entrance import PREFIX
from persona.console.rendering import TEMPLATES
from persona.console.sandbox import Sandboxes
from persona.console.service import Service
from persona.conversation.engine import Engine
from persona.conversation.parts import Parts
from persona.core.chat import Chat
from persona.core.errors import PersonaError
from persona.core.home import Home
from persona.core.log import redact
from persona.core.text import storable
from persona.store.listings import Listings

ROOT_MEMBER = "main"
"""How an address names the character in .qq-persona/ itself."""
SMALL_FORM = 64 * 1024

_MOST_DIGITS = 15


class Gone(PersonaError):
    """The address names something that does not exist, or no longer does."""


@dataclass
class Visit:
    request: Request
    service: Service
    gate: Gate
    sandboxes: Sandboxes
    session: str = ""
    form: FormData = field(default_factory=FormData)

    @property
    def app(self) -> App:
        return self.service.app

    @property
    def cookie_name(self) -> str:
        """Cookies know no ports, and one machine may run several bots."""
        return f"persona_session_{self.service.server.port}"

    @property
    def address(self) -> str:
        return self.request.client.host if self.request.client else ""

    @property
    def is_scripted(self) -> bool:
        """The page's script asks, and will show the answer without leaving the page."""
        return "x-console" in self.request.headers

    @cached_property
    def cast(self) -> list[Home]:
        return members(self.service.home)

    @cached_property
    def home(self) -> Home:
        """In the address and not in a cookie, so that two tabs never save to each other's."""
        if not (asked := self.request.query_params.get("as")):
            return default_member(self.service.home)
        for home in self.cast:
            if asked == (home.member or ROOT_MEMBER):
                return home
        raise Gone("没有这个角色", "它可能被删掉了，换一个看看")

    @property
    def engine(self) -> Engine:
        return self.app.troupe.engine(self.home)

    @property
    def parts(self) -> Parts:
        return self.engine.parts

    @property
    def listings(self) -> Listings:
        return Listings(self.app.database, self.parts.character)

    @property
    def name(self) -> str:
        return self.name_of(self.home)

    def name_of(self, home: Home) -> str:
        names = self.app.troupe.engine(home).parts.files.recent().names
        return next(iter(names), home.member or "角色")

    def text(self, name: str) -> str:
        """From the form, or else from the address."""
        value = self.form.get(name, self.request.query_params.get(name))
        return storable(value).replace("\r\n", "\n") if isinstance(value, str) else ""

    def word(self, name: str) -> str:
        return self.text(name).strip()

    def number(self, name: str) -> int:
        digits = unicodedata.normalize("NFKC", self.word(name)) or "0"
        if not digits.isdecimal() or len(digits) > _MOST_DIGITS:
            raise PersonaError("有一项应该是数字", "写一个不带小数点的正数")
        return int(digits)

    def chat(self) -> Chat:
        try:
            return Chat.parse(unicodedata.normalize("NFKC", self.word("chat")))
        except ValueError:
            raise PersonaError("不知道是哪个聊天", "写成 group:群号 或 private:QQ号") from None

    def any_chat(self) -> Chat | None:
        return self.chat() if self.word("chat") else None

    def uploads(self) -> list[UploadFile]:
        found = [f for f in self.form.getlist("file") if isinstance(f, UploadFile) and f.filename]
        if not found:
            raise PersonaError("还没有选文件", "先选一个，或者把它拖进来")
        return found

    def url(self, path: str, /, **query: object) -> str:
        if len(self.cast) > 1 and self.session:
            query = {"as": self.home.member or ROOT_MEMBER} | query
        given = urlencode({name: value for name, value in query.items() if value})
        return f"{PREFIX}{path}{'?' if given else ''}{given}"

    def same_url(self, **changes: object) -> str:
        path = self.request.url.path.partition(PREFIX)[2]
        return self.url(path, **(dict(self.request.query_params) | changes))

    def back(self, path: str) -> str:
        """The list that the form was on, with its filters and at its page."""
        came_from = urlsplit(self.request.headers.get("referer", ""))
        is_that_list = came_from.path == PREFIX + path and came_from.query
        return f"{PREFIX}{path}?{came_from.query}" if is_that_list else self.url(path)

    def render(self, template: str, /, **context: object) -> str:
        shared = {"visit": self, "url": self.url, "zone": self.service.settings.zone}
        shared |= {"now": self.service.clock.now(), "csrf": self.gate.csrf_for(self.session)}
        return TEMPLATES.get_template(f"{template}.html").render(shared | context)

    def page(self, template: str, /, **context: object) -> Response:
        return HTMLResponse(self.render(template, **context))

    def done(self, message: str, go: str) -> Response:
        if self.is_scripted:
            return JSONResponse({"message": message, "go": go})
        return RedirectResponse(go, 303)

    def refuse(self, status: int, error: PersonaError) -> Response:
        if self.is_scripted:
            return JSONResponse({"error": redact(str(error))}, status)
        page = self.render("refusal", cause=redact(error.cause), fix=redact(error.fix))
        return HTMLResponse(page, status)


@dataclass(frozen=True)
class Route:
    """A GET calls no model and changes nothing."""

    method: Literal["GET", "POST"]
    path: str
    answer: Callable[[Visit], Awaitable[Response]]
    limit: int = SMALL_FORM
    """Of the request's body, in bytes."""
    is_open: bool = False
    is_preview: bool = False
    """It is a POST only because of what it carries, and changes nothing either."""
