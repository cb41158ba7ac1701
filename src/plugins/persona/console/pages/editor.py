"""PERSONA.md and STYLE.md: editing, findings, the prompt, and their history."""

import asyncio

from starlette.responses import JSONResponse, Response

from persona.character import Character, template
from persona.character.model import PERSONA_FILE
from persona.console.visit import Gone, Route, Visit
from persona.core.errors import FileError
from persona.core.files import MAX_FILE_BYTES
from persona.core.turn import Scene
from persona.operations import snapshots
from persona.operations.editing import as_drafted, whole
from persona.operations.explain import preview_prompt
from persona.operations.new_home import CHARACTER_FILES
from persona.store.listings import Page

_LIMIT = 2 * MAX_FILE_BYTES  # the form makes every line end two bytes


async def _page(visit: Visit) -> Response:
    name = _file(visit)
    try:
        text, digest = await asyncio.to_thread(snapshots.open_file, visit.home, name)
    except FileError as error:
        return visit.page("editor_unreadable", file=name, error=error)
    text = text if digest else template("minimal", name)
    findings = (await _drafted(visit, text)).findings
    return visit.page(
        "editor", file=name, text=text, digest=digest, findings=findings, scenes=list(Scene)
    )


async def _check(visit: Visit) -> Response:
    findings = (await _drafted(visit, visit.text("text"))).findings
    return JSONResponse({"html": visit.render("editor_findings", findings=findings)})


async def _preview(visit: Visit) -> Response:
    scene = next((each for each in Scene if each == visit.word("scene")), Scene.GROUP)
    prompt = await preview_prompt(visit.parts, scene, await _drafted(visit, visit.text("text")))
    return JSONResponse({"html": visit.render("prompt", prompt=prompt)})


async def _save(visit: Visit) -> Response:
    name, text, clock = _file(visit), whole(visit.text("text")), visit.service.clock
    digest = await asyncio.to_thread(
        snapshots.save_file, visit.home, name, text, visit.word("digest"), clock
    )
    return JSONResponse({"message": "存好了，下一句话就生效", "digest": digest})


async def _history(visit: Visit) -> Response:
    start, found = visit.number("start"), await asyncio.to_thread(snapshots.history, visit.home)
    return visit.page("history", page=Page.cut(found[start:], start))


async def _snapshot(visit: Visit) -> Response:
    home, number = visit.home, visit.number("id")
    found = await asyncio.to_thread(snapshots.history, home)
    if not (chosen := next((each for each in found if each.id == number), None)):
        raise Gone("没有这个快照", "回到历史里再选一个")
    before = next((each.id for each in found if each.id < number), None)
    return visit.page(
        "snapshot",
        snapshot=chosen,
        then=await asyncio.to_thread(snapshots.diff, home, before, number) if before else None,
        since=await asyncio.to_thread(snapshots.diff, home, number),
    )


async def _roll_back(visit: Visit) -> Response:
    number = visit.number("id")
    await asyncio.to_thread(snapshots.rollback, visit.home, number, visit.service.clock)
    return visit.done(f"回到了快照 {number}", visit.url("/character/history"))


def _file(visit: Visit) -> str:
    if (name := visit.word("file") or PERSONA_FILE) not in CHARACTER_FILES:
        raise Gone("没有这个文件", f"能编辑的是 {' 和 '.join(CHARACTER_FILES)}")
    return name


async def _drafted(visit: Visit, text: str) -> Character:
    return await asyncio.to_thread(as_drafted, visit.parts.files.read(), _file(visit), text)


ROUTES = (
    Route("GET", "/character", _page),
    Route("POST", "/character/check", _check, _LIMIT, is_preview=True),
    Route("POST", "/character/preview", _preview, _LIMIT, is_preview=True),
    Route("POST", "/character/save", _save, _LIMIT),
    Route("GET", "/character/history", _history),
    Route("GET", "/character/snapshot", _snapshot),
    Route("POST", "/character/rollback", _roll_back),
)
