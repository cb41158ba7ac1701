"""The reasons that the character may have to speak first, the most special first."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from random import Random
from typing import NamedTuple

from persona.character.proactive import Proactive
from persona.conversation.parts import Parts
from persona.conversation.standing import Standing
from persona.core.chat import Chat, Person
from persona.core.errors import PersonaError
from persona.core.hours import Hours
from persona.core.quoting import plain_name, quoted
from persona.core.trace import Reason
from persona.mind.calendar import festivals_on, is_solemn, read_anniversary
from persona.mind.weather import Place, Weather
from persona.operations.relations import silence_in
from persona.store.states import State

KINDS = {
    "问候": Reason.GREETING,
    "节日": Reason.FESTIVAL,
    "纪念日": Reason.ANNIVERSARY,
    "天气": Reason.WEATHER,
    "关心": Reason.CHECK_IN,
    "冷场": Reason.LULL,
}

_SPECIAL_DAY = Hours.parse("09:00-21:00")
_CHECK_IN_HOURS = Hours.parse("12:00-21:00")
_HEARD_LATELY = timedelta(days=1)
_JUST_TALKED = timedelta(hours=2)
_LULL_STARTS, _LULL_ENDS = timedelta(minutes=45), timedelta(hours=3)
_LINES_OF_A_TOPIC = 4


class Dates(State):
    key = "dates"

    name: str = ""
    days: dict[str, str] = {}


class City(State):
    key = "city"

    place: Place | None = None


class _OwnCity(State):
    """Where the city that character.toml names is."""

    key = "own_city"

    place: Place | None = None
    asked_on: date | None = None


class Occasion(NamedTuple):
    reason: Reason
    note: str
    person: Person | None = None


@dataclass
class Occasions:
    """Each has hours of its own. One that is missed in them is gone, so none pile up."""

    parts: Parts
    weather: Weather
    chat: Chat
    standing: Standing
    local: datetime

    @property
    def _own(self) -> Proactive:
        return self.parts.files.recent().proactive

    async def now(self, kinds: set[Reason]) -> AsyncIterator[Occasion]:
        own = self._own
        if not own.enabled or (own.quiet_hours and self.local in own.quiet_hours):
            return
        if own.occasions is not None:
            kinds = kinds & {KINDS[name] for name in own.occasions}
        finders = {
            Reason.ANNIVERSARY: self._anniversary,
            Reason.FESTIVAL: self._festival,
            Reason.CHECK_IN: self._check_in,
            Reason.WEATHER: self._weather,
            Reason.GREETING: self._greeting,
            Reason.LULL: self._lull,
        }
        for reason, find in finders.items():
            if reason in kinds and (occasion := await find()):
                yield occasion

    async def _anniversary(self) -> Occasion | None:
        if not self._is_special_hour():
            return None
        found = [
            (Person(number, dates.name), label)
            for _, number, dates in await self.parts.states.every(Dates, self.chat)
            for label, written in dates.days.items()
            if (day := read_anniversary(written)) and day.falls_on(self.local.date())
        ]
        if not found:
            return self._own_anniversary()
        whose = "，也是".join(
            f"{plain_name(who.name)}的{quoted(label)}" for who, label in found[:5]
        )
        return Occasion(Reason.ANNIVERSARY, f"今天是{whose}，你记着呢，主动说一句。", found[0][0])

    def _own_anniversary(self) -> Occasion | None:
        for written, label in self._own.anniversaries:
            if (day := read_anniversary(written)) and day.falls_on(self.local.date()):
                note = f"今天是{quoted(label)}（{day}），你主动说一句；要是难过的日子，就别祝快乐。"
                return Occasion(Reason.ANNIVERSARY, note)
        return None

    async def _festival(self) -> Occasion | None:
        locale = self.parts.files.recent().locale
        if not self._is_special_hour() or not (days := festivals_on(self.local.date(), locale)):
            return None
        kept = self._own.holidays
        if not (days := tuple(day for day in days if kept is None or day in kept)):
            return None
        manner = "别祝快乐" if is_solemn(days[0]) else "别像群发的祝福"
        return Occasion(Reason.FESTIVAL, f"今天是{days[0]}，你主动说一句，{manner}。")

    async def _check_in(self) -> Occasion | None:
        if self.chat.is_group or not self._has_come(_CHECK_IN_HOURS):
            return None
        contact, tolerated = await silence_in(self.parts, self.chat)
        tolerated = max(tolerated, timedelta(days=self._own.check_in_days))
        heard = self.standing.addressed_at
        if not (last := contact or heard) or self.local - last < tolerated:
            return None
        if heard and self.local - heard < _HEARD_LATELY:  # a command, or words left unanswered
            return None
        days = (self.local - last).days
        note = f"你们有 {days} 天没聊了，你随口问一句近况。别怪对方，也别说想念。"
        return Occasion(Reason.CHECK_IN, note)

    async def _weather(self) -> Occasion | None:
        if not self._has_come(self.parts.settings.initiative.greeting_hours):
            return None
        place = (await self.parts.states.get(City, self.chat)).place or await self._own_place()
        if not place or not (fact := await self.weather.worth_mentioning(place)):
            return None
        return Occasion(Reason.WEATHER, f"{quoted(place.name)}{fact}，你顺口提醒一句，别像播报。")

    async def _own_place(self) -> Place | None:
        if not (city := self._own.city):
            return None
        known, today = await self.parts.states.get(_OwnCity, None), self.local.date()
        if known.place and known.place.name == city:
            return known.place
        if known.asked_on == today:
            return None
        known = _OwnCity(asked_on=today)
        with suppress(PersonaError):  # the service is down; tomorrow is soon enough
            known.place = await self.weather.locate(city)
        self.parts.states.put(known, None)
        return known.place

    async def _greeting(self) -> Occasion | None:
        if not self._has_come(self.parts.settings.initiative.greeting_hours):
            return None
        recent = await self.parts.transcripts.latest(self.chat, 20)
        if any(each.own and self.local - each.at < _JUST_TALKED for each in recent):
            return None
        return Occasion(Reason.GREETING, "你主动打个招呼，别跟上次一样。")

    async def _lull(self) -> Occasion | None:
        if not self.chat.is_group:
            return None
        topic = await self.parts.transcripts.latest(self.chat, _LINES_OF_A_TOPIC)
        if len(topic) < _LINES_OF_A_TOPIC or topic[-1].own:
            return None
        starts = _LULL_STARTS * (1 + Random(topic[-1].id).random())
        if not starts <= self.local - topic[-1].at or self.local - topic[0].at > _LULL_ENDS:
            return None
        return Occasion(
            Reason.LULL, "群里安静了一阵。刚才的话题你有话说就接一句，没有就 [[沉默]]。"
        )

    def _is_special_hour(self) -> bool:
        greeting_hours = self.parts.settings.initiative.greeting_hours
        if self.local in greeting_hours:
            return self._has_come(greeting_hours)
        return self._has_come(_SPECIAL_DAY, within=0.3)

    def _has_come(self, hours: Hours, within: float = 0.8) -> bool:
        """Each chat has its own moment each day, and a restart finds the same one."""
        moment = Random(f"{self.parts.character} {self.chat} {self.local.date()}").random() * within
        return self.local in hours and hours.share_passed(self.local) >= moment
