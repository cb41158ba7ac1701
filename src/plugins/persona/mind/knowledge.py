"""Public knowledge: the Shijing, read from one fixed address and cited only when asked about."""

import asyncio
import hashlib
import json
import re
from datetime import datetime, timedelta
from typing import Annotated

import httpx
from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

from persona.core.clock import Clock
from persona.core.errors import FileError
from persona.core.files import read_text, write_text
from persona.core.folding import fold
from persona.core.home import Home
from persona.core.log import logger
from persona.core.quoting import quoted
from persona.core.streams import read_past
from persona.core.text import HAN, is_question
from persona.core.turn import Brief, Faculty, Turn

SOURCE = "https://raw.githubusercontent.com/chinese-poetry/chinese-poetry/master/诗经/shijing.json"

_EVERY = timedelta(hours=6)
_MAX_BYTES, _MAX_SECONDS, _MAX_REDIRECTS = 600_000, 30, 3
_ASKS = re.compile(
    "出自|出处|意思|下一句|上一句|下句|上句|哪首|哪篇|全文|原文|背[一下首段]|念[一下]|讲的"
)
_VERSE = re.compile(f"[{HAN}]{{4,}}")
_Title = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x7f]{1,20}$")]


class Poem(BaseModel):
    title: _Title
    chapter: _Title
    section: _Title
    content: list[Annotated[str, StringConstraints(max_length=600)]] = Field(min_length=1)


_POEMS = TypeAdapter(Annotated[list[Poem], Field(min_length=1, max_length=400)])


class Library:
    """Shared by all characters. It is a cache of a public file, so it is not in the database."""

    def __init__(self, home: Home, clock: Clock, source: str = SOURCE) -> None:
        self.poems: list[Poem] = []
        self._file = home.data / "knowledge" / "shijing.json"
        self._clock = clock
        self._source = httpx.URL(source)
        self._revision = ""
        self._read_at: datetime | None = None

    async def keep_up(self) -> None:
        now = self._clock.now()
        if self._read_at and abs(now - self._read_at) < _EVERY:
            return
        is_first, self._read_at = self._read_at is None, now
        if is_first:
            await asyncio.to_thread(self._load)
        try:
            async with asyncio.timeout(_MAX_SECONDS):
                content = await self._download()
            await asyncio.to_thread(self._absorb, content)
        except (httpx.HTTPError, TimeoutError, ValueError, ImportError, FileError) as error:
            logger.debug("公共知识这次没读到（{}）", type(error).__name__)

    def _load(self) -> None:
        try:
            cached = json.loads(read_text(self._file) or "")
            self.poems, self._revision = _POEMS.validate_python(cached["poems"]), cached["revision"]
        except (FileError, ValueError, LookupError, TypeError):
            logger.debug("公共知识没有能用的缓存")

    def _absorb(self, content: bytes) -> None:
        if (revision := hashlib.sha256(content).hexdigest()) == self._revision:
            return
        try:
            self.poems, self._revision = _POEMS.validate_json(content), revision
        except ValidationError:
            raise ValueError("not the Shijing") from None
        cached = {"revision": revision, "poems": _POEMS.dump_python(self.poems)}
        write_text(self._file, json.dumps(cached, ensure_ascii=False))
        logger.info("读了《诗经》的一个新版本，共 {} 篇", len(self.poems))

    async def _download(self) -> bytes:
        url, headers = self._source, {"Accept-Encoding": "identity"}
        client = await asyncio.to_thread(httpx.AsyncClient, headers=headers, timeout=10)
        async with client:
            for _ in range(_MAX_REDIRECTS):
                async with client.stream("GET", url) as response:
                    if response.next_request is None:
                        return await _body(response.raise_for_status())
                    url = response.next_request.url
                if (url.scheme, url.netloc) != (self._source.scheme, self._source.netloc):
                    break
        raise ValueError("redirected away")


async def _body(response: httpx.Response) -> bytes:
    content = await read_past(_MAX_BYTES, response.aiter_raw())
    if len(content) > _MAX_BYTES:
        raise ValueError("too large")
    return content


class Knowledge(Faculty):
    def __init__(self, library: Library) -> None:
        self._library = library

    async def brief(self, turn: Turn) -> Brief:
        text = fold(turn.text[:200]) if self._library.poems else ""
        asks_of_poetry = "诗" in text or _ASKS.search(text) is not None
        if not asks_of_poetry or not (is_question(text) or _ASKS.search(text)):
            return Brief()
        if not (found := await asyncio.to_thread(self._find, text)):
            return Brief()
        poem, stanza = found
        place = f"《诗经·{poem.chapter}·{poem.section}·{poem.title}》"
        return Brief(notes=(f"你读过{place}：{quoted(stanza, 150)}。",), labels=(f"引用{place}",))

    def _find(self, text: str) -> tuple[Poem, str] | None:
        """By a whole verse, or by a title that is marked as one: many are everyday words."""
        for poem in self._library.poems:
            for stanza in poem.content:
                if any(verse in text for verse in _VERSE.findall(fold(stanza))):
                    return poem, stanza
        for poem in sorted(self._library.poems, key=lambda each: -len(each.title)):
            title = fold(poem.title)
            if f"《{title}》" in text or (len(title) > 1 and title in text and "诗经" in text):
                return poem, poem.content[0]
        return None
