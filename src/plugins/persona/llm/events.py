"""The JSON objects in a response body, whether it is an event stream or one plain document."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

from persona.llm.errors import Fault, ModelError

DONE: dict[str, Any] = {"type": "[DONE]"}

_MAX_EVENT_BYTES = 1024 * 1024
_MAX_EVENT_LINES = 200  # it is parsed again after each
# Not `aiter_lines`: it also splits at U+2028 and U+0085, which JSON may hold unescaped.
_LINE_END = re.compile(rb"\r\n?|\n")
_OTHER_FIELDS = (b":", b"event:", b"id:", b"retry:")


async def read_events(body: AsyncIterator[bytes]) -> AsyncGenerator[dict[str, Any]]:
    event = b""  # the `data:` lines of an event that is not whole yet
    event_lines = 0
    document = bytearray()  # what a server that ignores `stream` sends instead
    async for line in _lines(body):
        if line.startswith(b"data:"):
            event_lines = event_lines + 1 if event else 1
            event += line[5:].strip()
            if event == b"[DONE]":
                event = b""
                yield DONE
            elif (parsed := _parse(event)) is not None:
                event = b""
                yield parsed
        elif event and not line:
            if event.startswith(b"{"):  # going on would leave a hole in the reply
                break
            event = b""  # a keep-alive such as `data: ping`
        elif not line.startswith(_OTHER_FIELDS):
            document += line
        if len(event) + len(document) > _MAX_EVENT_BYTES or event_lines > _MAX_EVENT_LINES:
            break
    if rest := event or bytes(document).strip():
        if (parsed := _parse(rest)) is None:
            raise ModelError(Fault.GARBLED, rest.decode(errors="replace"))
        yield parsed


async def _lines(body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    unfinished, after_cr = b"", False
    async for chunk in body:
        # A CRLF that is cut in two is still one line end.
        *lines, rest = _LINE_END.split(chunk.removeprefix(b"\n") if after_cr else chunk)
        after_cr = chunk.endswith(b"\r")
        for line in lines:
            yield (unfinished + line).removeprefix(BOM_UTF8)
            unfinished = b""
        unfinished += rest
        if len(unfinished) > _MAX_EVENT_BYTES:
            break
    yield unfinished.removeprefix(BOM_UTF8)


def _parse(data: bytes) -> dict[str, Any] | None:
    try:
        parsed = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    if isinstance(parsed, list) and parsed:  # Gemini wraps its errors in an array
        parsed = parsed[0]
    return parsed if isinstance(parsed, dict) else None
