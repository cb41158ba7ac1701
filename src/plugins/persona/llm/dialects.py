"""The two wire formats: OpenAI's chat completions and Anthropic's messages."""

from dataclasses import replace
from typing import Any, Protocol

from persona.llm.errors import Fault, ModelError
from persona.llm.events import DONE
from persona.llm.exchange import Progress, Prompt, PromptMessage, Usage


class Dialect(Protocol):
    path: str
    optional_fields: dict[str, Any]
    """Asked for by default, and left out for a server that objects."""

    def headers(self, api_key: str) -> dict[str, str]: ...

    def messages(self, prompt: Prompt) -> dict[str, Any]:
        """A message's pictures go before its text, which ends with the hard rules."""

    def read(self, event: dict[str, Any], progress: Progress) -> str:
        """The event's visible text. Reasoning that has a field of its own is never read."""


class OpenAi:
    path = "/chat/completions"

    def __init__(self) -> None:
        self.optional_fields = {"stream_options": {"include_usage": True}}

    def headers(self, api_key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {api_key}"} if api_key else {}

    def messages(self, prompt: Prompt) -> dict[str, Any]:
        return {"messages": [{"role": m.role, "content": self._content(m)} for m in prompt]}

    def _content(self, message: PromptMessage) -> str | list[dict[str, Any]]:
        if not message.pictures:  # servers without vision may refuse a list
            return message.text
        urls = (f"data:{each.media_type};base64,{each.data}" for each in message.pictures)
        pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        return [*pictures, {"type": "text", "text": message.text}]

    def read(self, event: dict[str, Any], progress: Progress) -> str:
        if event is DONE:
            progress.finished = True
            return ""
        choice = (event.get("choices") or [{}])[0]
        if usage := event.get("usage") or choice.get("usage"):  # Moonshot puts it in the choice
            cached = (
                usage.get("prompt_cache_hit_tokens")
                or (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
                or usage.get("cached_tokens")
            )
            counted = Usage(
                _count(usage.get("prompt_tokens")),
                _count(cached),
                _count(usage.get("completion_tokens")),
            )
            if counted != Usage():  # a gateway that does not count sends zeros
                progress.usage = counted
        if choice.get("message") and "delta" not in choice:  # a whole reply, not a stream
            progress.finished = True
        _note_ending(choice.get("finish_reason"), progress)
        return _text_of((choice.get("delta") or choice.get("message") or {}).get("content"))


class Anthropic:
    path = "/messages"

    def __init__(self) -> None:
        self.optional_fields: dict[str, Any] = {}

    def headers(self, api_key: str) -> dict[str, str]:
        # The later version refuses `temperature`.
        return {"x-api-key": api_key, "anthropic-version": "2023-06-01"}

    def messages(self, prompt: Prompt) -> dict[str, Any]:
        blocks: list[dict[str, Any]] = [{"type": "text", "text": m.text} for m in prompt]
        # Caching is opt-in. What repeats next turn is the system text and all but the last message.
        for block in blocks[:-1][:1] + blocks[:-1][-1:]:
            block["cache_control"] = {"type": "ephemeral"}
        body: dict[str, Any] = {"messages": []}
        for (role, _, pictures), block in zip(prompt, blocks, strict=True):
            if role == "system":
                body["system"] = [block]
            else:
                sources = (
                    {"type": "base64", "media_type": each.media_type, "data": each.data}
                    for each in pictures
                )
                images = [{"type": "image", "source": source} for source in sources]
                body["messages"].append({"role": role, "content": [*images, block]})
        return body

    def read(self, event: dict[str, Any], progress: Progress) -> str:
        message, delta = event.get("message") or event, event.get("delta") or {}
        if usage := message.get("usage"):
            so_far = progress.usage or Usage()
            cached = _count(usage.get("cache_read_input_tokens"))
            written = _count(usage.get("cache_creation_input_tokens"))
            total = _count(usage.get("input_tokens")) + cached + written
            if total > so_far.input_tokens:
                so_far = Usage(total, cached)
            progress.usage = replace(so_far, output_tokens=_count(usage.get("output_tokens")))
        _note_ending(delta.get("stop_reason") or message.get("stop_reason"), progress)
        if event.get("type") == "message_stop":
            progress.finished = True
        return _text_of([delta] if delta else message.get("content"))


def _note_ending(reason: str | None, progress: Progress) -> None:
    if reason and reason.startswith(("content_filter", "sensitive", "refusal")):
        raise ModelError(Fault.FILTERED, f"finish reason: {reason}")
    if reason in ("error", "network_error", "insufficient_system_resource"):
        raise ModelError(Fault.UNAVAILABLE, f"finish reason: {reason}")
    if reason:
        progress.finished = True
        progress.hit_token_limit = reason in ("length", "max_tokens") or "context" in reason


def _text_of(content: Any) -> str:
    """Content is a string, null, or a list of blocks of which only some are text."""
    if isinstance(content, list):
        return "".join(b["text"] for b in content if b.get("type") in ("text", "text_delta"))
    return content if isinstance(content, str) else ""


def _count(value: Any) -> int:
    return value if isinstance(value, int) and 0 <= value < 2**31 else 0
