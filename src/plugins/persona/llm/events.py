"""The JSON objects in a response body, whether it is an event stream or one plain document."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

from persona.llm.errors import Fault, ModelError

DONE: dict[str, Any] = {"type": "[DONE]"}

_MAX_EVENT_BYTES = 1024 * 1024
# Not `aiter_lines`: it also splits at U+2028 and U+0085, which JSON may hold unescaped.
_LINE_END = re.compile(rb"\r\n?|\n")
_OTHER_FIELDS = (b":", b"event:", b"id:", b"retry:")


async def read_events(body: AsyncIterator[bytes]) -> AsyncGenerator[dict[str, Any]]:
    event = b""  # the `data:` lines of an event that is not whole yet
    document = b""  # what a server that ignores `stream` sends instead
    async for line in _lines(body):
        if line.startswith(b"data:"):
            event += line[5:].strip()
            if event == b"[DONE]":
                event = b""
                yield DONE
            elif (parsed := _parse(event)) is not None:
                event = b""
                yield parsed
        elif not line.startswith(_OTHER_FIELDS):
            document += line
        if len(event) + len(document) > _MAX_EVENT_BYTES:
            break
    if rest := event or document.strip():
        if (parsed := _parse(rest)) is None:
            raise ModelError(Fault.GARBLED, rest[:2000].decode(errors="replace"))
        yield parsed


async def _lines(body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    unfinished = b""
    async for chunk in body:
        *lines, rest = _LINE_END.split(chunk)
        for line in lines:
            yield (unfinished + line).removeprefix(b"\xef\xbb\xbf")
            unfinished = b""
        unfinished += rest
        if len(unfinished) > _MAX_EVENT_BYTES:
            break
    yield unfinished


def _parse(data: bytes) -> dict[str, Any] | None:
    try:
        parsed = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    if isinstance(parsed, list) and parsed:  # Gemini wraps its errors in an array
        parsed = parsed[0]
    return parsed if isinstance(parsed, dict) else None
