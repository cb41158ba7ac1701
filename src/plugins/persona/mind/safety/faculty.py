"""Puts safety ahead of style when someone shows signs of danger, and for some turns after."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from types import MappingProxyType

from pydantic import AwareDatetime

from persona.core.chat import Chat, Message
from persona.core.errors import StoreError
from persona.core.folding import fold
from persona.core.settings import SafetySettings
from persona.core.turn import Brief, Faculty, Reply, Turn
from persona.mind.emotion import Danger, Risk
from persona.mind.safety.helplines import helplines
from persona.mind.safety.signs import find_risk
from persona.store.states import State, States

_CAREFUL_FOR, _CAREFUL_TURNS = timedelta(hours=2), 6
_SAME_CONVERSATION = timedelta(minutes=30)
_SENTENCES = 4

_SITUATIONS = {
    Risk.SELF_HARM: "对方或其身边的人可能想伤害自己。先接住感受，直接问现在安不安全，"
    "劝着找个信得过的人陪；不说教，不谈方法。",
    Risk.VIOLENCE: "对方或其身边的人可能正遭受暴力。相信对方，问现在安不安全；不劝忍，不劝硬碰。",
    Risk.CONTROL: "对方或其身边的人可能正被人控制或要挟。这不是当事人的错；"
    "问现在安不安全、有谁能帮忙，不劝忍。",
    Risk.HARM_TO_OTHERS: "对方可能想伤害别人。听那股情绪，劝先离开现场；不附和，不出主意。",
}
_FRESH = "安全第一，性格和文风都往后放：{}不开玩笑，别沉默。求助电话会另外发，你别写号码。"
_AFTERWARDS = "对方刚才提过危险的事：别打趣，别催，顺着对方说，留意人是否安全。"

_find_risk = lru_cache(maxsize=256)(find_risk)  # a message is looked at again on later turns


class Concern(State):
    """It holds none of their words, and is removed once it has run out."""

    key = "concern"

    risk: Risk = Risk.SELF_HARM
    seen_at: AwareDatetime | None = None
    turns_since: int = 0
    helplines_at: AwareDatetime | None = None

    def holds(self, now: datetime) -> bool:
        return self.turns_since < _CAREFUL_TURNS and _within(_CAREFUL_FOR, self.seen_at, now)

    def was_told(self, risk: Risk, now: datetime) -> bool:
        return risk is self.risk and _within(_SAME_CONVERSATION, self.helplines_at, now)


class Safety(Faculty):
    # The rules know the usual words. What is said sideways, only the model can notice.
    markers = MappingProxyType(
        {"求助": "[[求助:自伤]] 或 [[求助:暴力]] 真有这种危险才写，会替你发求助电话"}
    )

    def __init__(self, states: States, settings: SafetySettings) -> None:
        self._states = states
        self._settings = settings
        self._last_sign: dict[tuple[Chat, str], datetime] = {}
        """`is_urgent` cannot wait for the store."""

    def is_urgent(self, message: Message) -> bool:
        """Also what they say next: it must not answer a cry for help and go back to sleep."""
        who = (message.chat, message.speaker.number)
        if _find_risk(message.text):
            self._note_sign(who, message.at)
        return _within(_SAME_CONVERSATION, self._last_sign.get(who), message.at)

    async def brief(self, turn: Turn) -> Brief:
        if not turn.speaker:
            return Brief()
        concern = await self._concern(turn.chat, turn.speaker.number)
        if risk := _risk_in(turn):
            lines = helplines(risk, turn.portrait.locale, self._settings)
            note = _FRESH.format(_SITUATIONS[risk])
            due = () if concern.was_told(risk, turn.at) else (lines,)
            return _careful(Danger(risk), note, say_always=due, or_else=lines)
        # After a turn that no model answered nothing was absorbed, and only the history knows.
        earlier = concern.risk if concern.holds(turn.at) else _risk_in_history(turn)
        return _careful(Danger(earlier, is_fresh=False), _AFTERWARDS) if earlier else Brief()

    async def add_to(self, turn: Turn, draft: Reply) -> tuple[str, ...]:
        if not turn.speaker or not (danger := _noticed_by_model(turn, draft)):
            return ()
        if (await self._concern(turn.chat, turn.speaker.number)).was_told(danger.risk, turn.at):
            return ()
        return (helplines(danger.risk, turn.portrait.locale, self._settings),)

    async def absorb(self, turn: Turn, reply: Reply) -> None:
        danger = _noticed_by_model(turn, reply) or turn.signal(Danger)
        if not turn.speaker or not danger:
            return
        person = turn.speaker.number
        concern = await self._concern(turn.chat, person)
        if danger.is_fresh:
            self._note_sign((turn.chat, person), turn.at)
            concern.risk, concern.seen_at, concern.turns_since = danger.risk, turn.at, 0
            if helplines(danger.risk, turn.portrait.locale, self._settings) in reply.text:
                concern.helplines_at = turn.at
        else:
            concern.turns_since += 1
        if concern.holds(turn.at):
            self._states.put(concern, turn.chat, person)
        else:
            self._states.remove(Concern, turn.chat, person)

    async def sleep(self, chat: Chat, now: datetime) -> None:
        for _, person, concern in await self._states.every(Concern, chat):
            if not concern.holds(now):
                self._states.remove(Concern, chat, person)

    async def _concern(self, chat: Chat, person: str) -> Concern:
        with suppress(StoreError):  # a broken database must not cost anyone the helplines
            return await self._states.get(Concern, chat, person)
        return Concern()

    def _note_sign(self, who: tuple[Chat, str], now: datetime) -> None:
        recent = self._last_sign.items()
        self._last_sign = {key: at for key, at in recent if _within(_SAME_CONVERSATION, at, now)}
        self._last_sign[who] = now


def _careful(
    danger: Danger, note: str, *, say_always: tuple[str, ...] = (), or_else: str = ""
) -> Brief:
    return Brief(
        notes=(note,),
        max_sentences=_SENTENCES if danger.is_fresh else None,
        no_sticker=True,
        no_rewrite=True,
        no_early_bubble=True,
        say_always=say_always,
        say_if_silent=or_else,
        labels=("安全优先" if danger.is_fresh else "仍然留心",),
        signal=danger,
    )


def _noticed_by_model(turn: Turn, draft: Reply) -> Danger | None:
    """Only what the rules have missed."""
    known = turn.signal(Danger)
    if not draft.markers or not turn.new or (known and known.is_fresh):
        return None
    named = (risk for risk in Risk if risk in fold(draft.markers[0].argument))
    return Danger(next(named, known.risk if known else Risk.SELF_HARM))


def _risk_in(turn: Turn) -> Risk | None:
    """Each message alone, lest the next one blunt it, and then all as one sentence."""
    texts = [*(message.text for message in turn.new), turn.text]
    return next(filter(None, map(_find_risk, texts)), None)


def _risk_in_history(turn: Turn) -> Risk | None:
    person = turn.speaker and turn.speaker.number
    theirs = [each for each in turn.history if each.speaker.number == person][-_CAREFUL_TURNS:]
    recent = (each for each in reversed(theirs) if _within(_CAREFUL_FOR, each.at, turn.at))
    return next(filter(None, (_find_risk(each.text) for each in recent)), None)


def _within(span: timedelta, then: datetime | None, now: datetime) -> bool:
    return then is not None and abs(now - then) < span
