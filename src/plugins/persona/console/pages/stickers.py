"""The stickers."""

import asyncio
from pathlib import PurePosixPath

from starlette.responses import Response

from persona.console.visit import Route, Visit
from persona.operations.sticker_care import StickerAlbum
from persona.speech.sticker_files import MAX_BYTES
from persona.speech.stickers import meanings_in
from persona.store.listings import Page

_TYPES = {".gif": "gif", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp"}


async def _list(visit: Visit) -> Response:
    start, paths = visit.number("start"), await asyncio.to_thread(StickerAlbum(visit.home).paths)
    page = Page.cut([name for name in paths if visit.word("q") in name][start:], start)
    shown = [(name, PurePosixPath(name).stem, meanings_in(name)) for name in page.items]
    return visit.page("stickers", page=page, stickers=shown, total=len(paths))


async def _picture(visit: Visit) -> Response:
    """Always as a picture, whatever the file is called."""
    name = visit.text("name")
    content = await asyncio.to_thread(StickerAlbum(visit.home).picture, name)
    kind = _TYPES.get(PurePosixPath(name).suffix.lower(), "png")
    return Response(content, media_type=f"image/{kind}")


async def _add(visit: Visit) -> Response:
    album, uploads = StickerAlbum(visit.home), visit.uploads()
    for upload in uploads:
        meaning = visit.word("meaning") or PurePosixPath(upload.filename or "").stem
        await asyncio.to_thread(album.add, meaning, await upload.read())
    return visit.done(f"加了 {len(uploads)} 个表情包", visit.url("/character/stickers"))


async def _rename(visit: Visit) -> Response:
    StickerAlbum(visit.home).rename(visit.text("name"), visit.word("meaning"))
    return visit.done("改好了", visit.back("/character/stickers"))


async def _remove(visit: Visit) -> Response:
    StickerAlbum(visit.home).remove(visit.text("name"))
    return visit.done("删掉了", visit.back("/character/stickers"))


ROUTES = (
    Route("GET", "/character/stickers", _list),
    Route("GET", "/character/sticker", _picture),
    Route("POST", "/character/stickers", _add, limit=4 * MAX_BYTES),
    Route("POST", "/character/stickers/rename", _rename),
    Route("POST", "/character/stickers/remove", _remove),
)
