"""The providers known by name, and the endpoints that the settings describe."""

import difflib
import ipaddress
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from persona.core.errors import SettingsError
from persona.core.settings import EndpointSettings, LlmSettings


@dataclass(frozen=True)
class Provider:
    title: str
    base_url: str
    thinking_off: Mapping[str, Any] = field(default_factory=dict)
    default_model: str | None = None
    """Model names churn, so only a few providers have one."""
    api: Literal["openai", "anthropic"] = "openai"


_DISABLED = {"thinking": {"type": "disabled"}}
_NOT_ENABLED = {"enable_thinking": False}
_NO_EFFORT = {"reasoning_effort": "none"}

PROVIDERS = {
    "deepseek": Provider("DeepSeek", "https://api.deepseek.com", _DISABLED, "deepseek-flash"),
    "dashscope": Provider(
        "阿里云百炼（通义千问）", "https://dashscope.aliyuncs.com/compatible-mode/v1", _NOT_ENABLED
    ),
    "zhipu": Provider("智谱", "https://open.bigmodel.cn/api/paas/v4", _DISABLED),
    "moonshot": Provider("月之暗面（Kimi）", "https://api.moonshot.cn/v1", _DISABLED),
    "doubao": Provider("火山方舟（豆包）", "https://ark.cn-beijing.volces.com/api/v3", _DISABLED),
    "siliconflow": Provider("硅基流动", "https://api.siliconflow.cn/v1", _NOT_ENABLED),
    "openrouter": Provider(
        "OpenRouter", "https://openrouter.ai/api/v1", {"reasoning": {"effort": "none"}}
    ),
    "openai": Provider("OpenAI", "https://api.openai.com/v1", _NO_EFFORT),
    "gemini": Provider(
        "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", _NO_EFFORT
    ),
    "anthropic": Provider("Anthropic", "https://api.anthropic.com/v1", _DISABLED, api="anthropic"),
    "ollama": Provider("Ollama", "http://localhost:11434/v1", _NO_EFFORT),
    "llamacpp": Provider("llama.cpp", "http://localhost:9931/v1"),
    "vllm": Provider(
        "vLLM", "http://localhost:8000/v1", {"chat_template_kwargs": {"enable_thinking": False}}
    ),
}


class NoModelError(SettingsError):
    """The settings do not say enough to call a model."""


@dataclass(frozen=True)
class Endpoint:
    provider: Provider
    base_url: str
    model: str
    api_key: str = field(default="", repr=False)
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    vision: bool = False


def is_nearby(url: str) -> bool:
    """On this machine or its network, where no key is needed and no proxy is wanted."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal"))


def resolve_endpoints(llm: LlmSettings) -> list[Endpoint]:
    """The main model, then its fallbacks."""
    endpoints = [_resolve(llm, lambda name: f"PERSONA__LLM__{name.upper()}")]
    for position, fallback in enumerate(llm.fallbacks, 1):
        entry: EndpointSettings = fallback
        # The key is inherited only together with the address, so it never goes to another host.
        if not fallback.provider and not fallback.base_url:
            entry = llm.model_copy(update=fallback.model_dump(exclude_unset=True))
        endpoints.append(_resolve(entry, f"PERSONA__LLM__FALLBACKS 第 {position} 项的 {{}}".format))
    return endpoints


def _resolve(entry: EndpointSettings, name: Callable[[str], str]) -> Endpoint:
    """`name` spells a field as the operator has to write it."""
    if entry.provider:
        provider = _provider_named(entry.provider, name("provider"))
    elif entry.base_url:
        provider = _provider_at(entry.base_url)
    else:
        raise NoModelError(
            f"还没有设置模型：缺少 {name('provider')} 或 {name('base_url')}",
            f"在 .env 里填上它和 {name('api_key')}、{name('model')}；想先试试可以加 --local",
        )
    base_url = entry.base_url or provider.base_url
    if not (model := entry.model or provider.default_model):
        raise NoModelError(f"缺少 {name('model')}", "在 .env 里填上模型名，服务商的文档里有")
    if not entry.api_key and base_url == provider.base_url and not is_nearby(base_url):
        raise NoModelError(f"缺少 {name('api_key')}", f"在 .env 里填上 {provider.title} 的密钥")
    api_key = entry.api_key.get_secret_value() if entry.api_key else ""
    return Endpoint(provider, base_url, model, api_key, entry.extra_body, entry.vision)


def _provider_named(name: str, setting: str) -> Provider:
    key = name.lower().replace(".", "").replace("-", "").replace("_", "")
    if key not in PROVIDERS:
        nearest = difflib.get_close_matches(key, PROVIDERS, n=1, cutoff=0)[0]
        raise SettingsError(
            f"{setting} 不是已知的服务商", f"是不是想写 {nearest}？可选的有 {'、'.join(PROVIDERS)}"
        )
    return PROVIDERS[key]


def _provider_at(base_url: str) -> Provider:
    """Someone who pastes a known provider's address also wants its thinking switched off."""
    host = urlsplit(base_url).netloc
    known = (each for each in PROVIDERS.values() if urlsplit(each.base_url).netloc == host)
    return next(known, Provider("", ""))
