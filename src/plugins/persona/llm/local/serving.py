"""From the operator's choice to a running model."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from persona.core.errors import PersonaError
from persona.core.log import keep_secret, logger
from persona.llm.local.gguf_files import check_gguf, model_name
from persona.llm.local.process import run_server

_EXTRA_MODULES = ("filelock", "gguf", "huggingface_hub", "numpy", "xllamacpp")


@dataclass(frozen=True)
class LocalModel:
    name: str
    """For display, and sent as the request's `model`."""
    base_url: str
    """OpenAI-compatible, on loopback, ending in `/v1`."""
    api_key: str = field(repr=False)


@contextmanager
def serve_local_model(choice: str | None, models_folder: Path) -> Iterator[LocalModel]:
    """Fetch the model if need be, and serve it until the block ends. Raises `PersonaError`.

    `choice` is a GGUF file, a folder, `owner/name[:quantisation]` on the hub, or None for the
    default. Downloads, conversions and the server's log go under `models_folder`.
    """
    _require_extra()
    from persona.llm.local.choice import obtain_model  # imports the extra

    file = obtain_model(choice, models_folder)
    check_gguf(file)
    api_key = secrets.token_urlsafe(24)
    keep_secret(api_key)
    name = model_name(file)
    logger.info("正在载入本地模型 {}", name)
    with run_server(file, api_key, models_folder / "server.log") as address:
        yield LocalModel(name, f"{address}/v1", api_key)


def _require_extra() -> None:
    if missing := [module for module in _EXTRA_MODULES if find_spec(module) is None]:
        raise PersonaError(
            f"本地模型需要的组件还没有安装（缺少 {'、'.join(missing)}）",
            '在项目文件夹里运行 pip install ".[local]"',
        )
