"""Taking on a reminder. What the character promises is stored before it says so."""

import re
from datetime import datetime
from types import MappingProxyType
from zoneinfo import ZoneInfo

from persona.core.chat import Message
from persona.core.errors import StoreError
from persona.core.quoting import quoted
from persona.core.text import one_line, shorten
from persona.core.turn import Brief, Faculty, Marker, Objection, Reply, Turn
from persona.mind.when import asks_for_reminder, describe, promises_reminder, read_time
from persona.store.reminders import Reminder, Reminders

MAX_PENDING = 20
"""For one person in one chat."""

_TEXT_LENGTH = 100
_HOW = "对方托你提醒。时间说清了就答应并写上 [[提醒:时间｜事]]，不写你到时不会记得；没说清就问。"
_ASK_WHEN = "具体什么时候？说个几点几分我才记得住"
_NO_TIME = Objection("提醒的时间不明确或者已经过了，别答应，问清具体几点。", _ASK_WHEN)
_NO_MARKER = Objection(
    "你答应了却没写 [[提醒:时间｜事]]，到时不会记得；补上，或者问清几点。", _ASK_WHEN
)
_TOO_MANY = Objection("这个人托你的提醒太多了，这次别答应。", "你托我的提醒太多了，记不住新的了")


class Reminding(Faculty):
    markers = MappingProxyType({"提醒": "[[提醒:明天 08:00｜起床]] 对方托你到点提醒"})
    promises = True

    def __init__(self, reminders: Reminders, zone: ZoneInfo) -> None:
        self._reminders = reminders
        self._zone = zone

    async def brief(self, turn: Turn) -> Brief:
        if not self._is_asked(turn):
            return Brief()
        now = turn.at.astimezone(self._zone)
        try:
            pending = await self._pending(turn)
        except StoreError:  # now above all, no promise may go out before it is stored
            pending = []
        known = "、".join(
            describe(each.due.astimezone(self._zone), now) + quoted(each.text, 20)
            for each in pending[:3]
        )
        return Brief(
            notes=(_HOW + (f"已经记着：{known}。" if known else ""),), no_early_bubble=True
        )

    async def object_to(self, turn: Turn, draft: Reply) -> Objection | None:
        if not draft.markers:
            return _NO_MARKER if self._is_asked(turn) and promises_reminder(draft.text) else None
        if not turn.is_asked:
            return None  # it is only echoing the reminder that it delivers
        if any(self._read(marker, turn)[0] is None for marker in draft.markers):
            return _NO_TIME
        return (
            _TOO_MANY if len(await self._pending(turn)) + len(draft.markers) > MAX_PENDING else None
        )

    async def absorb(self, turn: Turn, reply: Reply) -> tuple[str, ...] | None:
        if not (turn.speaker and turn.is_asked):
            return None
        known = {(each.due, each.text) for each in await self._pending(turn)}
        wanted = dict.fromkeys(self._read(marker, turn) for marker in reply.markers)
        new = [
            Reminder(f"{turn.new[-1].id}-{index}", turn.chat, turn.speaker, due, text)
            for index, (due, text) in enumerate(wanted)
            if due and (due, text) not in known
        ]
        await self._reminders.add(*new)
        return (f"记下 {len(new)} 条提醒",) if new else None

    async def unsay(self, message: Message) -> None:
        self._reminders.drop_asked_in(message.id)

    def _is_asked(self, turn: Turn) -> bool:
        return turn.is_asked and asks_for_reminder(turn.text)

    def _read(self, marker: Marker, turn: Turn) -> tuple[datetime | None, str]:
        when, *what = re.split("[|｜丨]", marker.argument, maxsplit=1)
        text = shorten(one_line("".join(what)), _TEXT_LENGTH) or "说好的时间到了"
        return read_time(when, turn.at.astimezone(self._zone)), text

    async def _pending(self, turn: Turn) -> list[Reminder]:
        asker = turn.speaker and turn.speaker.number
        return [r for r in await self._reminders.pending(turn.chat) if r.person.number == asker]
