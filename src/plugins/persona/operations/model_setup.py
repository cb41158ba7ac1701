"""Choosing a model: from a form's answers to settings that are known to work."""

import os
from collections.abc import Mapping

from persona.core.clock import Clock
from persona.core.env_file import read_overrides, update_env_file
from persona.core.errors import PersonaError, SettingsError
from persona.core.home import Home
from persona.core.settings import LlmSettings
from persona.core.settings_loader import load_settings
from persona.llm.model import Model
from persona.llm.providers import NoModelError, resolve_endpoints
from persona.operations.checkup import check_models

FIELDS = ("provider", "base_url", "api_key", "model", "vision", "prices")

_CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv")


def answered(present: LlmSettings, answers: Mapping[str, str]) -> LlmSettings:
    """A blank key means the present one, but only at the same address: no other host gets it."""
    given = load_settings({_name(field): answers[field] for field in FIELDS if answers[field]}).llm
    if not (given.provider or given.base_url):
        raise PersonaError("还没选服务商", "选一家，或者填上兼容 OpenAI 的接口地址")
    changes = {field: getattr(given, field) for field in FIELDS}
    if (given.provider, given.base_url) == (present.provider, present.base_url):
        changes["api_key"] = given.api_key or present.api_key
    return present.model_copy(update=changes)


def require_complete(llm: LlmSettings) -> None:
    """In a form's words, where the settings' own error would send people to `.env`."""
    try:
        resolve_endpoints(llm.model_copy(update={"fallbacks": ()}))
    except NoModelError as error:
        missing = " API 密钥" if _name("api_key") in error.cause else "模型名"
        raise PersonaError(f"还缺{missing}", "填上再试") from None


async def offered_models(llm: LlmSettings, clock: Clock) -> list[str]:
    (endpoint,) = resolve_endpoints(llm.model_copy(update={"model": "-", "fallbacks": ()}))
    model = Model(endpoint, llm, clock)
    try:
        return await model.list_names()
    finally:
        await model.close()


async def try_and_keep(home: Home, llm: LlmSettings, clock: Clock) -> str:
    """Write it to `.env` if it answers. Returns how the call went."""
    require_complete(llm)
    values = _as_environment(llm)
    overrides = read_overrides(home)
    outside = load_settings({name: overrides[name] for name in values if name in overrides}).llm
    stuck = [
        _name(field)
        for field in FIELDS
        if _name(field) in overrides and getattr(outside, field) != getattr(llm, field)
    ]
    if stuck:
        raise SettingsError(
            f"{'、'.join(stuck)} 是在 .env 之外设的，改了 .env 也不会生效",
            "到设置它的地方（环境变量、Docker 的配置或 --local）去改",
        )
    (check,) = await check_models(llm.model_copy(update={"fallbacks": ()}), clock)
    if check.state != "ok":
        raise PersonaError(check.finding, check.fix)
    resolve_endpoints(llm)  # the fallbacks have to go with it, or the next start would fail
    update_env_file(home, {n: value for n, value in values.items() if n not in overrides})
    return check.finding


def is_lost_with_container(home: Home) -> bool:
    """Whether `.env` is a container's own, as under Compose: data/ is mounted, the home is not."""
    is_contained = any(map(os.path.exists, _CONTAINER_MARKS))
    return is_contained and os.path.ismount(home.data) and not os.path.ismount(home.root)


def _as_environment(llm: LlmSettings) -> dict[str, str | None]:
    values = {
        "provider": llm.provider,
        "base_url": llm.base_url,
        "api_key": llm.api_key.get_secret_value() if llm.api_key else None,
        "model": llm.model,
        "vision": "true" if llm.vision else None,
        "prices": ",".join(f"{price:g}" for price in llm.prices) if llm.prices else None,
    }
    return {_name(field): value for field, value in values.items()}


def _name(field: str) -> str:
    return f"PERSONA__LLM__{field.upper()}"
