"""The first start: make the home, and on a terminal find out which model to use."""

import asyncio
import secrets

import typer

from persona.cli.home import Here
from persona.cli.terminal import ask, is_interactive, say, warn
from persona.core.clock import SystemClock
from persona.core.env_file import update_env_file
from persona.core.errors import PersonaError
from persona.core.log import logger
from persona.core.settings import LlmSettings
from persona.core.settings_loader import load_server_settings, load_settings
from persona.llm.providers import PROVIDERS, NoModelError, resolve_endpoints
from persona.operations.checkup import check_models, client_instructions
from persona.operations.model_setup import offered_models
from persona.operations.new_home import add_missing_files

_MODELS_LISTED = 30


def settle_in(*, needs_model: bool, has_console: bool = False) -> Here:
    """With a console and no terminal, the model is left to be chosen in the browser."""
    here = Here.read()
    # A persona given in the settings would be hidden by a template.
    if not here.home.character.exists() and not here.settings.fallback_persona:
        add_missing_files(here.home, "full")
        logger.info("已建好 .qq-persona/，改里面的 PERSONA.md 和 STYLE.md 就是改角色")
    try:
        if needs_model:
            resolve_endpoints(here.settings.llm)
    except NoModelError:
        if is_interactive():
            _interview(here)
            return Here.read()
        if not has_console:
            raise
    return here


def _interview(here: Here) -> None:
    say("还没有设置模型。回答几个问题就好，答案会存进 .env。")
    while not (values := _working_model()):
        if not typer.confirm("再试一次？", default=True):
            raise PersonaError("模型还没有设置好", "手动填写 .env，或者加 --local 先试试")
    if not here.server.superusers:
        values["SUPERUSERS"] = _superusers()
    token = None if here.server.onebot_access_token else secrets.token_urlsafe(18)
    if token:
        values["ONEBOT_ACCESS_TOKEN"] = token
    update_env_file(here.home, values)
    say(f"\n已存进 .env。要连 QQ，{client_instructions(Here.read().server)}", "green")
    if token:
        typer.echo(f"也就是：{token}\n")  # past `say`, which would mask it


def _working_model() -> dict[str, str | None] | None:
    """The settings for a model that has just answered."""
    answers = _provider()
    answers["API_KEY"] = ask("API 密钥（输入时不显示；本机的服务可以留空）", secret=True)
    try:
        answers["MODEL"] = _model_name(_llm(answers | {"MODEL": "-"}))
        (check,) = asyncio.run(check_models(_llm(answers), SystemClock()))
    except PersonaError as error:
        warn(str(error))
        return None
    if check.state != "ok":
        warn(f"{check.finding}。{check.fix}。")
        return None
    say(check.finding, "green")
    return {f"PERSONA__LLM__{name}": value or None for name, value in answers.items()}


def _provider() -> dict[str, str]:
    names = list(PROVIDERS)
    for number, provider in enumerate(PROVIDERS.values(), 1):
        say(f"{number:>3}  {provider.title}")
    answer = _pick(ask("用哪一家？填序号，或者粘贴兼容 OpenAI 的接口地址", "1"), names)
    is_address = "://" in answer
    return {"PROVIDER": "" if is_address else answer, "BASE_URL": answer if is_address else ""}


def _model_name(llm: LlmSettings) -> str:
    (endpoint,) = resolve_endpoints(llm)
    names = asyncio.run(offered_models(llm, SystemClock()))
    for number, name in enumerate(names[:_MODELS_LISTED], 1):
        say(f"{number:>3}  {name}")
    question = "用哪个模型？填序号或名字" if names else "模型名"
    return _pick(ask(question, endpoint.provider.default_model or ""), names)


def _superusers() -> str | None:
    while answer := ask("你自己的 QQ 号（出故障时会私聊你；可以留空）"):
        try:
            numbers = load_server_settings({"SUPERUSERS": answer}).superusers
        except PersonaError:
            warn("QQ 号只能是数字。")
        else:
            return "[" + ",".join(f'"{number}"' for number in sorted(numbers)) + "]"
    return None


def _pick(answer: str, choices: list[str]) -> str:
    is_listed = answer.isdecimal() and 1 <= int(answer) <= len(choices)
    return choices[int(answer) - 1] if is_listed else answer


def _llm(answers: dict[str, str]) -> LlmSettings:
    given = {f"PERSONA__LLM__{name}": value for name, value in answers.items() if value}
    return load_settings(given).llm
