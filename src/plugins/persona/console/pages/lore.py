"""The lorebooks, and a tester for them."""

from starlette.responses import Response

from persona.console.visit import Route, Visit
from persona.operations.lore import review_lore, try_lore


async def _page(visit: Visit) -> Response:
    texts = [line for line in visit.text("text").splitlines() if line.strip()]
    trial = await try_lore(visit.parts, texts) if texts else None
    return visit.page("lore", review=await review_lore(visit.parts), trial=trial)


ROUTES = (Route("GET", "/character/lore", _page),)
