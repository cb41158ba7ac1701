"""The templates, and the few ways in which they write a value. All that they print is escaped."""

from datetime import datetime
from importlib.resources import files
from zlib import crc32

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from persona.console import charts
from persona.console.entrance import PREFIX
from persona.core.chat import Chat
from persona.core.text import shorten
from persona.llm.errors import Fault
from persona.speech.lint import advice_for

_PLACES = {"group": "群", "private": "私聊", "account": "账号"}


@pass_context
def _when(context: Context, moment: datetime) -> str:
    local, today = moment.astimezone(context["zone"]), context["now"].astimezone(context["zone"])
    near = {-1: "昨天", 0: "今天", 1: "明天"}.get((local.date() - today.date()).days)
    year = "" if local.year == today.year else f"{local.year}年"
    return f"{near or f'{year}{local.month}月{local.day}日'} {local:%H:%M}"


def _place(chat: Chat | str | None) -> str:
    kind, _, number = str(chat or "").partition(":")
    if number == "playground":
        return "试聊"
    return f"{_PLACES.get(kind, kind)} {number}" if chat else "所有聊天"


def _amount(number: int) -> str:
    return (
        f"{number / 10_000:.1f}".removesuffix(".0") + " 万" if number >= 10_000 else f"{number:,}"
    )


_STAMPS = {
    each.name: crc32(each.read_bytes()) for each in (files("persona.console") / "static").iterdir()
}

TEMPLATES = Environment(
    loader=PackageLoader("persona.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {"when": _when, "place": _place, "amount": _amount, "shorten": shorten}
TEMPLATES.globals |= {
    "static": lambda name: f"{PREFIX}/static/{name}?v={_STAMPS[name]:x}",
    "charts": charts,
    "Fault": Fault,
    "advice_for": advice_for,
}
