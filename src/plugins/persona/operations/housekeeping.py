"""The chores that keep a long run small."""

from datetime import timedelta

from persona.conversation.engine import Engine
from persona.conversation.parts import Parts
from persona.core.log import log_failure

_INTERVAL_SECONDS = 10 * 60


def tidy(parts: Parts, engine: Engine) -> None:
    oldest = parts.clock.now() - timedelta(days=parts.settings.keep_messages_days)
    parts.transcripts.expire(oldest)
    parts.journal.expire(oldest)
    engine.rooms.release_idle()


async def keep_tidy(parts: Parts, engine: Engine) -> None:
    while True:
        await parts.clock.sleep(_INTERVAL_SECONDS)
        try:
            tidy(parts, engine)
        except Exception as error:  # noqa: BLE001
            log_failure("定时清理出错了", error)
