"""Moods, relations, growth, and the audits of them."""

from starlette.responses import Response

from persona.console.visit import Route, Visit
from persona.core.errors import PersonaError
from persona.mind.feelings import Heart
from persona.mind.growth.leanings import NAMES
from persona.mind.relations import Bond, Relation
from persona.operations import memory_care
from persona.operations.drift import measure_drift
from persona.operations.growth import anchors_of, growth_of
from persona.operations.moods import audit_moods, mood_over_time, moods
from persona.operations.relations import set_relation


async def _moods(visit: Visit) -> Response:
    page = await visit.listings.states(Heart, visit.number("start"))
    if not (chat := visit.any_chat() or next((each.chat for each in page.items), None)):
        return visit.page("moods", page=page, mood=None)
    (mood,) = await moods(visit.parts, chat)
    return visit.page("moods", page=page, mood=mood, trail=await mood_over_time(visit.parts, chat))


async def _relations(visit: Visit) -> Response:
    start, chat = visit.number("start"), visit.any_chat()
    page = await visit.listings.states(Relation, start, chat=chat, highest="closeness")
    return visit.page("relations", page=page, bonds=list(Bond))


async def _set_relation(visit: Visit) -> Response:
    bond = visit.word("bond")
    if bond and bond not in list(Bond):
        raise PersonaError("没有这种关系", f"可选的有 {'、'.join(Bond)}")
    await set_relation(
        visit.parts,
        visit.chat(),
        visit.word("person"),
        bond=Bond(bond) if bond else None,
        closeness=visit.number("closeness"),
        trust=visit.number("trust"),
        address=visit.word("address"),
    )
    return visit.done("改好了", visit.back("/mind/relations"))


async def _growth(visit: Visit) -> Response:
    return visit.page("growth", grown=await growth_of(visit.parts), names=NAMES)


async def _audits(visit: Visit) -> Response:
    return visit.page(
        "audits",
        memory=await memory_care.audit(visit.parts),
        mood=await audit_moods(visit.parts),
        drift=await measure_drift(visit.parts),
        anchors=await anchors_of(visit.parts),
        names=NAMES,
    )


ROUTES = (
    Route("GET", "/mind/moods", _moods),
    Route("GET", "/mind/relations", _relations),
    Route("POST", "/mind/relations", _set_relation),
    Route("GET", "/mind/growth", _growth),
    Route("GET", "/mind/audits", _audits),
)
