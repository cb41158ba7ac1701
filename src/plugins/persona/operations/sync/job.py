"""Pushing in the background. It never pulls: only the operator changes who a character is."""

from persona.core.errors import PersonaError
from persona.core.log import logger
from persona.operations.sync.syncing import Sync
from persona.operations.troupe import Troupe
from persona.store.locks import Busy


class BackgroundSync:
    def __init__(self, troupe: Troupe) -> None:
        self._troupe = troupe
        self._due = 0.0
        self._failing: dict[str, type[PersonaError]] = {}

    async def push_if_due(self) -> None:
        common = self._troupe.common
        settings, now = common.settings.sync, common.clock.monotonic()
        if not (settings.gitea_url or settings.remote) or not settings.minutes or now < self._due:
            return
        self._due = now + settings.minutes * 60
        try:
            sync = Sync(self._troupe)
        except PersonaError as error:
            self._report("角色", error)
            return
        for role in sync.local():
            try:
                await sync.push_if_changed(role)
            except Busy:
                continue
            except PersonaError as error:
                self._report(role.id, error)
            else:
                if self._failing.pop(role.id, None):
                    logger.info("{} 的同步恢复了", role.id)

    def _report(self, who: str, error: PersonaError) -> None:
        if self._failing.get(who) is not type(error):
            logger.warning("{} 没能同步，聊天不受影响：{}", who, error)
        self._failing[who] = type(error)
