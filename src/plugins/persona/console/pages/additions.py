"""What comes to a character from outside: imports, and proposals that wait for a yes."""

import asyncio
import re
import shutil
import tempfile
from pathlib import Path

from starlette.datastructures import UploadFile
from starlette.responses import JSONResponse, Response

from persona.console.visit import SMALL_FORM, Route, Visit
from persona.operations import proposals
from persona.operations.importing import MAX_FILE_BYTES, import_path
from persona.store.listings import Page

_NOT_IN_A_NAME = re.compile(r"[^\w.\- （）()]")


async def _form(visit: Visit) -> Response:
    return visit.page("import", most=MAX_FILE_BYTES // 2**20)


async def _import(visit: Visit) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        path = await asyncio.to_thread(_set_down, visit.uploads()[0], Path(folder))
        report = await import_path(visit.app.troupe, path, visit.home)
    return JSONResponse({"html": visit.render("import_report", report=report)})


def _set_down(upload: UploadFile, folder: Path) -> Path:
    """A lorebook is named after its file, so the name is kept, but nothing of a path in it."""
    name = re.split(r"[/\\]", upload.filename or "")[-1]
    path = folder / (_NOT_IN_A_NAME.sub("_", name)[-60:].strip(". ") or "upload")
    with path.open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    return path


async def _proposals(visit: Visit) -> Response:
    start, waiting = visit.number("start"), await proposals.pending(visit.parts)
    return visit.page("proposals", page=Page.cut(waiting[start:], start))


async def _apply(visit: Visit) -> Response:
    proposal = await proposals.apply(visit.parts, visit.word("id"), visit.word("line"))
    return visit.done(f"已加进{proposal.place}", visit.back("/character/proposals"))


async def _reject(visit: Visit) -> Response:
    await proposals.reject(visit.parts, visit.word("id"))
    return visit.done("丢掉了", visit.back("/character/proposals"))


ROUTES = (
    Route("GET", "/character/import", _form),
    Route("POST", "/character/import", _import, limit=MAX_FILE_BYTES + SMALL_FORM),
    Route("GET", "/character/proposals", _proposals),
    Route("POST", "/character/proposals/apply", _apply),
    Route("POST", "/character/proposals/reject", _reject),
)
