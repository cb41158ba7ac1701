"""One model at one endpoint: a single streamed call, and what calls have taught about it."""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

import httpx

from persona.core.clock import Clock
from persona.core.errors import SettingsError
from persona.core.log import logger
from persona.core.settings import LlmSettings
from persona.core.streams import read_past
from persona.llm.dialects import Anthropic, Dialect, OpenAi
from persona.llm.errors import Fault, ModelError, classify, classify_embedded, read_retry_after
from persona.llm.events import DONE, read_events
from persona.llm.exchange import Progress, Prompt
from persona.llm.providers import Endpoint, is_nearby

_CONNECT_SECONDS = 10
_DRAIN_SECONDS = 0.2
_MAX_ERROR_BYTES = 16 * 1024
_ROOM_FOR_THINKING = 4096  # tokens
_JSON = {"Content-Type": "application/json"}
_NO_CONNECTION = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL)


class Model:
    def __init__(self, endpoint: Endpoint, settings: LlmSettings, clock: Clock) -> None:
        self.name = endpoint.model
        self.vision = endpoint.vision
        self.resting_until = 0.0
        """After an outage, other models are tried first until this monotonic time."""
        self.plain_replies = 0
        """How many replies in a row have had no reasoning in their text."""
        self._endpoint = endpoint
        self._clock = clock
        self._dialect: Dialect = Anthropic() if endpoint.provider.api == "anthropic" else OpenAi()
        self._max_tokens = settings.max_tokens
        self._max_tokens_field = "max_tokens"
        self._optional = dict(self._dialect.optional_fields)
        if settings.thinking:
            self.make_room_for_thinking()
        else:
            self._optional |= endpoint.provider.thinking_off
        if settings.temperature is not None:
            self._optional["temperature"] = settings.temperature
        self._adaptations = 0
        self._client = _client_for(endpoint, self._dialect)

    async def close(self) -> None:
        await self._client.aclose()

    async def stream(self, prompt: Prompt, progress: Progress) -> AsyncGenerator[str]:
        """The reply's text as it is written. Any failure is a `ModelError`."""
        body = {
            "model": self.name,
            **self._dialect.messages(prompt),
            "stream": True,
            self._max_tokens_field: self._max_tokens,
            **self._optional,
            **self._endpoint.extra_body,
        }
        # Half an emoji, as in a nickname that was cut short, has no UTF-8 form.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        url, adaptations = self._endpoint.base_url + self._dialect.path, self._adaptations
        try:
            async with self._client.stream("POST", url, content=content, headers=_JSON) as response:
                await self._check_status(response)
                chunks = response.aiter_bytes()
                async for event in read_events(chunks):
                    if text := self._read(event, progress):
                        yield text
                    if event is DONE or event.get("type") == "message_stop":
                        await _drain(chunks)
                        break
        except ModelError as error:
            error.outdated = adaptations != self._adaptations
            raise
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            if not progress.finished:  # a line that drops after the last word has lost nothing
                fault = Fault.UNREACHABLE if isinstance(error, _NO_CONNECTION) else Fault.GARBLED
                # `from None`: the original error holds the request, and with it the key.
                raise ModelError(fault, repr(error)) from None
        if not progress.finished:
            raise ModelError(Fault.GARBLED, "the stream ended before the reply did")

    async def list_names(self) -> list[str]:
        """The models that the endpoint offers, if it tells."""
        try:
            response = await self._client.get(self._endpoint.base_url + "/models", timeout=10)
            return sorted(str(entry["id"]) for entry in response.json()["data"])
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
            return []

    def adapt_to(self, error: ModelError) -> bool:
        """Stop sending what a rejection names. False if there is nothing to learn from it."""
        if error.outdated:  # another chat's turn has already learnt from the same rejection
            return True
        if "max_completion_tokens" in error.detail and self._max_tokens_field == "max_tokens":
            self._max_tokens_field = "max_completion_tokens"
        elif name := self._refused_field(error.detail):
            logger.warning("模型 {} 不接受 {} 参数，之后不再发送", self.name, name)
            del self._optional[name]
        else:
            return False
        self._adaptations += 1
        return True

    def make_room_for_thinking(self) -> None:
        """Thinking counts against the token cap, and can use it up before a word is said."""
        self._max_tokens = max(self._max_tokens, _ROOM_FOR_THINKING)

    def _refused_field(self, detail: str) -> str | None:
        switches = [name for name in self._optional if name in self._endpoint.provider.thinking_off]
        # The others first: "no temperature for reasoning models" is not about the switch.
        for name in self._optional:
            if name not in switches and name in detail.lower():
                return name
        for name in switches:
            if re.search(f"{name}|think|reasoning|思考", detail, re.I):
                return name
        return None

    def _read(self, event: dict[str, Any], progress: Progress) -> str:
        if error := event.get("error"):
            raise classify_embedded(error)
        if "code" in event and "choices" not in event:  # an error with no wrapper
            raise classify_embedded(event)
        progress.started = True
        try:
            return self._dialect.read(event, progress)
        except (AttributeError, LookupError, TypeError):
            raise ModelError(Fault.GARBLED, str(event)) from None

    async def _check_status(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        body = await read_past(_MAX_ERROR_BYTES, response.aiter_bytes())
        retry_after = read_retry_after(response.headers, self._clock.now())
        text = body[:_MAX_ERROR_BYTES].decode(errors="replace")
        raise classify(response.status_code, text, retry_after)


def _client_for(endpoint: Endpoint, dialect: Dialect) -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(
            headers=dialect.headers(endpoint.api_key),
            # Keep-alives defeat a read time-out, so the caller sets a deadline for the whole call.
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            # A system proxy would otherwise be asked for localhost too.
            trust_env=not is_nearby(endpoint.base_url),
        )
    except (ImportError, ValueError):
        raise SettingsError(
            "系统的代理设置（ALL_PROXY、HTTPS_PROXY）用不了",
            '改用 http:// 代理；SOCKS 代理要先运行 pip install "httpx[socks]"',
        ) from None


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    """Only a response that was read to its end leaves its connection fit for the next call."""
    with contextlib.suppress(TimeoutError, httpx.HTTPError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            async for _ in chunks:
                pass
