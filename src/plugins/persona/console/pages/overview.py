"""The first page."""

from starlette.responses import RedirectResponse, Response

from persona.console.visit import Route, Visit
from persona.operations.checkup import check_accounts, check_continuity, check_files
from persona.operations.overview import today


async def _page(visit: Visit) -> Response:
    service, parts = visit.service, visit.parts
    if service.no_model:
        return RedirectResponse(visit.url("/setup"), 303)
    accounts = service.door.accounts()
    return visit.page(
        "overview",
        today=await today(parts),
        accounts=accounts,
        qq=check_accounts(accounts),
        files=check_files(parts.files.read()),
        continuity=await check_continuity(parts),
        troubles=service.watch.troubles,
    )


ROUTES = (Route("GET", "/", _page),)
