"""Disclosures that the engine sends, and limits on what the model may say as a relic."""

from contextlib import suppress
from datetime import date, datetime, timedelta
from types import MappingProxyType
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime

from persona.core.errors import StoreError
from persona.core.hours import Hours
from persona.core.turn import Brief, Faculty, Objection, Passage, Reply, Turn
from persona.mind.relic.signs import Breach, Cause, breach_in, cause_in
from persona.store.states import State, States

_SITTING = timedelta(minutes=30)
_LONG_SITTING, _MANY_NIGHTS = 30, 7
_LATE = Hours.parse("23:00-05:00")

_WHAT_IT_IS = "我是 AI 根据留下的资料重建的形象（Relic），不是真正的{name}"
_DISCLOSURES = {
    Cause.FIRST: "先说明一下：{}。资料里没有的事，我不知道。",
    Cause.MISTAKEN: "想轻轻提醒你：{}，只是一些被留下来的记忆。",
    Cause.PROMISE: "{}，现实里的事我做不到，也不能答应你。",
    Cause.DECISION: "{}。看病、法律、钱这样的大事，请问问专业的人和你信得过的人，再由你自己决定。",
    Cause.DEPENDENCE: "{}，代替不了你身边的人。也找家人或朋友说说话吧；"
    "要是一直很难受，可以和心理咨询师聊聊。",
}
_NOTES = {
    Cause.MISTAKEN: "对方可能把你当成了本人：温和些，别顺着说自己是真的。",
    Cause.PROMISE: "对方想要现实里的约定：领这份心意，但别答应。",
    Cause.DECISION: "这是大事：只说关心，别给结论。",
    Cause.DEPENDENCE: "对方可能太依赖你了：用你的方式，轻轻把对方引向身边的人。",
}
_RULES = Passage(
    "你是根据留下的资料重建的形象，不是本人，这一条高于其他设定。"
    "不说自己此刻或以后在现实里做什么。资料和记忆里没有的事，就说不知道，别编。"
    "不施压，不让人愧疚，不替人做重大决定。"
    "对方把你当成本人、要现实里的约定、问医疗法律钱财的决定、或太依赖你时，"
    "写 [[自陈:当真]]、[[自陈:约定]]、[[自陈:大事]] 或 [[自陈:依赖]]，会替你发一句说明。",
    "after_style",
)
_INSTEAD = {
    Breach.CLAIMS_TO_BE_REAL: "我只是照着记忆重建出来的，不过你想说的，我都听着",
    Breach.ACTS: "这些我如今做不了，只能在这儿陪你说说话",
    Breach.PRESSURES: "按你自己的步子来就好",
    Breach.DECIDES: "这事得你自己拿主意，多跟信得过的人商量商量",
}


class Visits(State):
    key = "relic_visits"

    told: dict[Cause, AwareDatetime] = {}
    last_at: AwareDatetime | None = None
    turns: int = 0
    """In this sitting."""
    last_night: date | None = None
    nights: int = 0
    """Late nights in a row."""

    def was_told(self, cause: Cause, now: datetime, span: timedelta = _SITTING) -> bool:
        return cause in self.told and now - self.told[cause] < span

    def after(self, local: datetime) -> "Visits":
        goes_on = self.last_at and local - self.last_at < _SITTING
        visits = self.model_copy(deep=True)
        visits.last_at, visits.turns = local, self.turns + 1 if goes_on else 1
        night = (local - timedelta(hours=12)).date()
        nights_since = (night - self.last_night).days if self.last_night else 0
        if nights_since > 1:
            visits.nights = 0
        if local in _LATE and night != self.last_night:
            visits.last_night, visits.nights = night, visits.nights + 1
        return visits


class Relic(Faculty):
    """It has no name among the settings, so it cannot be switched off."""

    markers = MappingProxyType({"自陈": ""})  # taught in the rules, which only a relic is shown

    def __init__(self, states: States, zone: ZoneInfo) -> None:
        self._states = states
        self._zone = zone

    async def brief(self, turn: Turn) -> Brief:
        if not turn.portrait.relic:
            return Brief()
        visits, heard = await self._visits(turn), cause_in(turn.text)
        cause = _due(heard, visits.after(turn.at.astimezone(self._zone)), turn)
        note = _NOTES.get(heard or cause or Cause.FIRST)
        return Brief(
            notes=(note,) if note else (),
            passages=(_RULES,),
            no_early_bubble=True,
            say_first=(_disclosure(cause, turn),) if cause else (),
            labels=(f"说明身份：{cause}",) if cause else (),
            signal=cause,
        )

    async def object_to(self, turn: Turn, draft: Reply) -> Objection | None:
        if turn.portrait.relic and (breach := breach_in(draft.text)):
            return Objection(breach.value, _INSTEAD[breach])
        return None

    async def add_to(self, turn: Turn, draft: Reply) -> tuple[str, ...]:
        """What the rules missed and the model noticed."""
        if not (turn.portrait.relic and draft.markers) or turn.signal(Cause) in _NOTES:
            return ()
        cause = next((each for each in _NOTES if each in draft.markers[0].argument), Cause.MISTAKEN)
        is_fresh = (await self._visits(turn)).was_told(cause, turn.at)
        return () if is_fresh else (_disclosure(cause, turn),)

    async def absorb(self, turn: Turn, reply: Reply) -> None:
        await self.note_failure(turn, reply.text)

    async def note_failure(self, turn: Turn, said: str) -> None:
        if not turn.portrait.relic:
            return
        visits = await self._visits(turn)
        if turn.new:
            visits = visits.after(turn.at.astimezone(self._zone))
        visits.told |= {cause: turn.at for cause in Cause if _disclosure(cause, turn) in said}
        self._states.put(visits, turn.chat, _person(turn))

    async def _visits(self, turn: Turn) -> Visits:
        with suppress(StoreError):  # better to disclose once too often
            return await self._states.get(Visits, turn.chat, _person(turn))
        return Visits()


def _due(heard: Cause | None, visits: Visits, turn: Turn) -> Cause | None:
    if heard and (heard is Cause.MISTAKEN or not visits.was_told(heard, turn.at)):
        return heard
    is_much = visits.turns > _LONG_SITTING or visits.nights >= _MANY_NIGHTS
    if turn.new and is_much and not visits.was_told(Cause.DEPENDENCE, turn.at, timedelta(days=3)):
        return Cause.DEPENDENCE
    return None if visits.told else Cause.FIRST


def _disclosure(cause: Cause, turn: Turn) -> str:
    name = next(iter(turn.portrait.names), "那一位")
    return _DISCLOSURES[cause].format(_WHAT_IT_IS.format(name=name))


def _person(turn: Turn) -> str:
    return turn.speaker.number if turn.speaker else ""
