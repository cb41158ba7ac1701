"""Delivering reminders: once, in character, and in plain words if the model will not."""

from datetime import datetime, timedelta

from persona.conversation.engine import Engine
from persona.conversation.hearing import may_be_in
from persona.conversation.request import Errand, Request
from persona.core.errors import StoreError
from persona.core.folding import fold
from persona.core.lazy import lazy_pattern
from persona.core.log import logger
from persona.core.quoting import plain_name, quoted
from persona.core.text import HAN
from persona.core.trace import Reason
from persona.core.turn import Scene
from persona.mind.when import describe
from persona.store.reminders import Reminder, Reminders

_LOOK_AHEAD = timedelta(minutes=1)
_RETRY_AFTER = timedelta(minutes=5)
_LATE = timedelta(minutes=10)
_GIVE_UP_AFTER = timedelta(days=7)
_PIECE = lazy_pattern(f"[{HAN}]|[a-z0-9]+")
_EMPTY_WORDS = frozenset("的了我你把去要不一个")


class _Delivery(Errand):
    """It stays in the store until its first bubble is about to go out."""

    def __init__(self, reminders: Reminders, reminder: Reminder, plainly: str) -> None:
        self._reminders, self._reminder, self._plainly = reminders, reminder, plainly

    async def claim(self) -> bool:
        try:
            return await self._reminders.take(self._reminder)
        except StoreError as error:
            logger.error("一条提醒要晚点再发：{}", error)
            return False

    def undelivered(self) -> None:
        self._reminders.put_back(self._reminder)

    def left_to_say(self, said: str) -> str:
        """The model may put it another way, but words about something else remind nobody."""
        matter = _pieces(self._reminder.text)
        return "" if said and (not matter or matter & _pieces(said)) else self._plainly


def _pieces(text: str) -> set[str]:
    return set(_PIECE.findall(fold(text).lower())) - _EMPTY_WORDS


class Alarm:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._parts = engine.parts
        self._upcoming: list[Reminder] = []
        self._looked_at: datetime | None = None
        self._tried_at: dict[str, datetime] = {}

    async def ring(self) -> None:
        """Cheap enough for every second: it reads the store once a minute, or after a change."""
        reminders, now = self._parts.reminders, self._parts.clock.now()
        if reminders.changed or not self._looked_at or abs(now - self._looked_at) >= _LOOK_AHEAD:
            reminders.changed, self._looked_at = False, now
            self._upcoming = await reminders.pending(until=now + _LOOK_AHEAD)
            self._tried_at = {
                i: at for i, at in self._tried_at.items() if abs(now - at) < _RETRY_AFTER
            }
        for reminder in self._upcoming:
            if reminder.due <= now and reminder.id not in self._tried_at:
                await self._deliver(reminder, now)

    async def _deliver(self, reminder: Reminder, now: datetime) -> None:
        parts, chat = self._parts, reminder.chat
        if now - reminder.due > _GIVE_UP_AFTER or not may_be_in(parts.settings.access, chat):
            if await parts.reminders.take(reminder):
                logger.warning("{} 的一条提醒一直发不出去，已放弃", chat)
            self._tried_at[reminder.id] = now
            return
        standing = await parts.standings.get(chat)
        outlet = parts.outlets.get(standing.account)
        if not outlet or not outlet.ready or standing.is_muted(now):
            return
        self._tried_at[reminder.id] = now
        room, moment = await self._engine.rooms.enter(chat), parts.clock.monotonic()
        zone = parts.settings.zone
        when = describe(reminder.due.astimezone(zone), now.astimezone(zone))
        is_late = now - reminder.due > _LATE
        request = Request(reminder.id, Reason.REMINDER, outlet, moment, moment, reminder.person)
        plainly = f"{f'晚了点，{when}的提醒' if is_late else '到点了'}：{reminder.text}"
        request.scene = Scene.UNPROMPTED
        request.errand = _Delivery(parts.reminders, reminder, plainly)
        request.occasion = (
            f"{plain_name(reminder.person.name)}托你在{when}提醒{quoted(reminder.text)}，"
            + ("你错过了点，现在补上并说一声晚了。" if is_late else "到点了，先把这件事说清楚。")
        )
        self._engine.floor.enqueue(room, request)
