"""Knowing what time it is where the character lives."""

from zoneinfo import ZoneInfo

from persona.core.turn import Brief, Faculty, Turn

# Named, because a model reads a bare 04:00 as the afternoon often enough.
_PARTS_OF_DAY = ((5, "凌晨"), (9, "早上"), (11, "上午"), (13, "中午"), (18, "下午"), (24, "晚上"))


class TimeSense(Faculty):
    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone

    async def brief(self, turn: Turn) -> Brief:
        now = turn.at.astimezone(self._zone)
        weekday = "一二三四五六日"[now.weekday()]
        part = next(name for until, name in _PARTS_OF_DAY if now.hour < until)
        return Brief(
            notes=(f"{now.year}年{now.month}月{now.day}日周{weekday}，{part} {now:%H:%M}。",)
        )
