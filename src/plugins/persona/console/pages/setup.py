"""Set-up: a model, QQ, and whether the rest is in order."""

from starlette.responses import JSONResponse, Response

from persona.console.visit import Route, Visit
from persona.core.errors import PersonaError
from persona.core.log import redact
from persona.core.settings import LlmSettings
from persona.llm.providers import PROVIDERS
from persona.operations import model_setup
from persona.operations.checkup import check_accounts, check_files


async def _page(visit: Visit) -> Response:
    service, llm = visit.service, visit.service.settings.llm
    is_everywhere = service.server.host.is_unspecified
    address = visit.request.url.netloc if is_everywhere else service.server.address
    return visit.page(
        "setup",
        llm=llm,
        base_url=redact(llm.base_url or ""),
        providers=PROVIDERS,
        is_temporary=model_setup.is_lost_with_container(service.home),
        socket=f"ws://{address}/onebot/v11/ws",
        qq=check_accounts(service.door.accounts()),
        files=check_files(visit.parts.files.read())[0],
    )


async def _qq(visit: Visit) -> Response:
    return visit.page("setup_qq", qq=check_accounts(visit.service.door.accounts()))


async def _list_models(visit: Visit) -> Response:
    llm = _answers(visit)
    model_setup.require_complete(llm.model_copy(update={"model": "-"}))
    if not (names := await model_setup.offered_models(llm, visit.service.clock)):
        raise PersonaError("没问到模型列表", "核对密钥和地址，或者照服务商的文档直接填模型名")
    html = visit.render("setup_models", names=[redact(name) for name in names])
    return JSONResponse({"html": html})


async def _use_model(visit: Visit) -> Response:
    service, llm = visit.service, _answers(visit)
    finding = await model_setup.try_and_keep(service.home, llm, service.clock)
    await service.use_model(llm)
    visit.gate.void_ticket()
    return visit.done(f"{finding}，已经用上了", visit.url("/setup"))


def _answers(visit: Visit) -> LlmSettings:
    present = visit.service.settings.llm
    answers = {field: visit.word(field) for field in model_setup.FIELDS}
    if present.base_url and answers["base_url"] == redact(present.base_url):
        answers["base_url"] = present.base_url  # the page masks a password in it
    return model_setup.answered(present, answers)


ROUTES = (
    Route("GET", "/setup", _page),
    Route("GET", "/setup/qq", _qq),
    Route("POST", "/setup/models", _list_models),
    Route("POST", "/setup/model", _use_model),
)
