"""From the environment's flat names to validated settings, with errors in the operator's words."""

import difflib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from persona.core.errors import SettingsError
from persona.core.log import logger
from persona.core.settings import Section, ServerSettings, Settings

PREFIX = "PERSONA__"
RENAMED: dict[str, str] = {}
"""From a released name to today's. A setting that changes its name stays here for good."""

_ALL_BUT_THE_SAME = 0.92

_SectionT = TypeVar("_SectionT", bound=Section)

_PROBLEMS = {
    "bool_parsing": "应该是 true 或 false",
    "int_parsing": "应该是整数",
    "float_parsing": "应该是数字",
    "finite_number": "应该是数字",
    "dict_type": "应该是 JSON 对象",
    "ip_any_address": "应该是 IP 地址，比如 127.0.0.1",
    "literal_error": "只能是 {expected}",
    "greater_than": "要大于 {gt:g}",
    "greater_than_equal": "不能小于 {ge:g}",
    "less_than_equal": "不能大于 {le:g}",
    "extra_forbidden": "里面有不认识的字段",
    "value_error": "{error}",
}


def load_settings(environment: Mapping[str, str], given: Mapping[str, Any] = {}) -> Settings:
    """`given` is a host's own nested `persona` configuration, which the environment overrides."""
    known = dict(setting_fields())
    values = carried_over(dict(_flatten(given, PREFIX, known))) | carried_over(environment)
    _warn_of_misspellings(values, [*known, *dict(setting_fields(ServerSettings, ""))])
    return _validate(Settings, values, PREFIX)


def load_server_settings(environment: Mapping[str, str]) -> ServerSettings:
    return _validate(ServerSettings, environment, "")


def setting_fields(
    section: type[Section] = Settings, prefix: str = PREFIX
) -> Iterator[tuple[str, FieldInfo]]:
    """Each setting under the name that the environment knows it by."""
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from setting_fields(type(field.default), f"{prefix}{name.upper()}__")
        else:
            yield prefix + name.upper(), field


def current_name(name: str) -> str:
    """For a former name, or one that is wrong only in its underscores. Any other stays."""
    if not name.startswith("PERSONA_"):
        return name
    former = {_letters(old): new for old, new in RENAMED.items()}
    return (_names_by_letters() | former).get(_letters(name), name)


def carried_over(values: Mapping[str, Any]) -> dict[str, Any]:
    """With each value under its current name too, unless that has one of its own."""
    return {current_name(name): value for name, value in values.items()} | dict(values)


def _letters(name: str) -> str:
    return name.replace("_", "")


@cache
def _names_by_letters() -> dict[str, str]:
    return {_letters(name): name for name, _ in setting_fields()}


def _warn_of_misspellings(values: Mapping[str, Any], known: list[str]) -> None:
    for name in values:
        if name in known:
            continue
        if (current := current_name(name)) != name:
            if values[name] == values[current]:
                logger.warning("{} 已当作 {} 来用，请改成后一种写法", name, current)
            else:
                logger.warning("{} 和 {} 是同一个设置，用的是后者的值", name, current)
            continue
        # Without our prefix a name is probably another program's, unless it is all but ours.
        cutoff = 0 if name.startswith("PERSONA_") else _ALL_BUT_THE_SAME
        if nearest := difflib.get_close_matches(name, known, n=1, cutoff=cutoff):
            logger.warning("没有 {} 这个设置，已忽略。是不是想写 {}？", name, nearest[0])


def _flatten(
    nested: Mapping[str, Any], prefix: str, known: Mapping[str, FieldInfo]
) -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        name = prefix + key.upper()
        if isinstance(value, Mapping) and name not in known:
            yield from _flatten(value, f"{name}__", known)
        elif value not in (None, ""):
            yield name, value


def _validate(section: type[_SectionT], values: Mapping[str, Any], prefix: str) -> _SectionT:
    nested: dict[str, Any] = {}
    for name, _ in setting_fields(section, prefix):
        if name in values:
            *parents, leaf = name.removeprefix(prefix).lower().split("__")
            target = nested
            for parent in parents:
                target = target.setdefault(parent, {})
            target[leaf] = values[name]
    try:
        return section.model_validate(nested)
    except ValidationError as error:
        problems = dict.fromkeys(_describe(details, prefix) for details in error.errors())
        raise SettingsError("；".join(problems), "在 .env 或环境变量里改好再启动") from None


def _describe(error: ErrorDetails, prefix: str) -> str:
    name = prefix.removesuffix("__")
    inside = ""
    for step in error["loc"]:
        if isinstance(step, int):
            inside = f"第 {step + 1} 项"
        elif inside:
            inside += f"的 {step} "
        else:
            name = f"{name}__{step.upper()}" if name else step.upper()
    problem = _PROBLEMS.get(error["type"], "格式不对").format(**error.get("ctx", {}))
    return f"{name} {inside}的值用不了：{problem.replace(' or ', '、')}"
