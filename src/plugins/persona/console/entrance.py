"""What stands at /persona/ from the start. The console behind it costs nothing until it is used."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from persona.console.access import TOKEN_FILE, Gate, token_for
from persona.console.service import Service
from persona.core.log import logger

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

PREFIX = "/persona"


class Entrance:
    def __init__(self, service: Service) -> None:
        """Raises `PersonaError` if there is no token and none can be kept."""
        self._service = service
        self._gate = Gate(token_for(service.settings.console, service.home), service.clock)
        self._web: ASGIApp | None = None

    def announce(self) -> None:
        """Logs are pasted into help groups, so the token is never in one."""
        address = f"http://{self._service.server.address}{PREFIX}/"
        is_set = self._service.settings.console.token
        kept = "就是 PERSONA__CONSOLE__TOKEN" if is_set else f"在 data/{TOKEN_FILE} 里"
        logger.info("控制台在 {} ，口令{}", address, kept)
        if self._service.no_model:
            logger.warning(
                "在浏览器里打开 {}setup#code={} 选好模型就能用，不用重启。"
                "这个链接不用口令，只能用一次，30 分钟内有效",
                address,
                self._gate.issue_ticket(),
            )

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        if self._web is None:
            web = await asyncio.to_thread(import_module, "persona.console.web")
            self._web = self._web or web.build(self._service, self._gate)
        await self._web(scope, receive, send)
