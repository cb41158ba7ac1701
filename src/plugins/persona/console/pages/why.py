"""The turns, and each one as a timeline."""

from datetime import UTC, datetime

from starlette.responses import Response

from persona.console.visit import Gone, Route, Visit
from persona.operations.overview import FAILED, SILENT, SPOKEN
from persona.operations.timeline import glimpses, timeline

_SHOWN = {"spoke": SPOKEN, "silent": SILENT, "failed": FAILED}


async def _list(visit: Visit) -> Response:
    outcomes = _SHOWN.get(visit.word("show"), ())
    page = await visit.listings.turns(visit.number("start"), visit.any_chat(), outcomes)
    turns = await glimpses(visit.parts, page.items)
    return visit.page("why", page=page, turns=turns, spoken=SPOKEN, failed=FAILED)


async def _turn(visit: Visit) -> Response:
    try:
        at = datetime.fromtimestamp(float(visit.word("at")), UTC)
        trace = await visit.listings.turn(visit.word("id"), at)
    except (ValueError, OverflowError, OSError):
        trace = None
    if not trace:
        raise Gone("没有这一轮的记录", "它可能过期了，或者当事人要求忘掉")
    story = await timeline(visit.parts, trace, visit.service.watch)
    return visit.page("turn", story=story, section="why", back=visit.url("/why"))


ROUTES = (Route("GET", "/why", _list), Route("GET", "/why/turn", _turn))
