"""Speaking first, and the gates that keep it rare."""

import contextlib
from datetime import datetime, timedelta

from persona.conversation.engine import Engine
from persona.conversation.hearing import may_be_in
from persona.conversation.parts import Parts
from persona.conversation.request import Errand, Request
from persona.conversation.standing import Standing
from persona.core.chat import Chat, Message, Person
from persona.core.outlet import Outlet
from persona.core.trace import Outcome, Reason, Trace
from persona.core.turn import Scene
from persona.mind.weather import Weather
from persona.operations.occasions import Occasion, Occasions
from persona.operations.troupe import Troupe
from persona.store.locks import Busy
from persona.store.states import State

_WEEK = timedelta(days=7)
_SAME_KIND_AGAIN = {Reason.WEATHER: timedelta(days=2.5), Reason.CHECK_IN: timedelta(days=6)}
_MORNING_KINDS = {Reason.GREETING, Reason.WEATHER, Reason.FESTIVAL, Reason.ANNIVERSARY}
_WAKING_SECONDS = 300


class Spoken(State):
    key = "spoken_first"

    times: list[tuple[datetime, Reason]] = []
    held_back: tuple[str, Reason] | None = None
    """The day and cause of the last occasion that it let pass, so that one trace says so."""


class _Greeting(Errand):
    def __init__(self, parts: Parts, chat: Chat) -> None:
        self._parts, self._chat = parts, chat

    async def claim(self) -> bool:
        standing = await self._parts.standings.get(self._chat)
        if not standing.greets:  # switched off while the model was writing
            return False
        standing.unanswered_greeting_at = self._parts.clock.now()
        self._parts.standings.put(self._chat, standing)
        return True


class Initiative:
    def __init__(self, engine: Engine, troupe: Troupe, weather: Weather) -> None:
        self._engine = engine
        self._parts = engine.parts
        self._troupe = troupe
        self._weather = weather

    async def look_around(self) -> None:
        for chat, _, stored in await self._parts.states.every(Standing):
            outlet = self._parts.outlets.get(stored.account)
            if not (
                chat and outlet and outlet.ready and may_be_in(self._parts.settings.access, chat)
            ):
                continue
            has_business = stored.owed or stored.greets
            if (
                not has_business
                or await self._troupe.engine_for(chat, stored.account) is not self._engine
            ):
                continue
            if stored.owed:
                await self._answer_what_is_owed(chat, outlet)
            else:
                with contextlib.suppress(Busy):
                    await self._consider(chat, outlet)

    async def _consider(self, chat: Chat, outlet: Outlet) -> None:
        parts = self._parts
        local = parts.clock.now().astimezone(parts.settings.zone)
        standing, spoken = await parts.standings.get(chat), await parts.states.get(Spoken, chat)
        reticence = self._engine.attention.reticence(standing, local)
        room = self._engine.rooms.find(chat)
        if reticence in (Reason.QUIET_HOURS, Reason.ASLEEP) or (room and room.busy):
            return
        occasions = Occasions(parts, self._weather, chat, standing, local)
        occasion = await anext(occasions.now(standing.greets - _used_up(spoken, local)), None)
        if not occasion:
            return
        gate = reticence or self._gate(standing, spoken, local)
        if gate and spoken.held_back == (local.date().isoformat(), gate):
            return
        async with parts.database.locks.holding(f"greet:{parts.character}:{chat}", "主动搭话"):
            if await parts.states.get_afresh(Spoken, chat) != spoken:
                return  # another process has spoken here, which the next look takes into account
            if gate:
                self._note_held_back(chat, spoken, gate, occasion, local)
            else:
                recent = [entry for entry in spoken.times if local - entry[0] < _WEEK]
                spoken.times = [*recent, (local, occasion.reason)]
            parts.states.put(spoken, chat)
            if await parts.database.flush() and not gate:  # or else a restart would say it again
                await self._speak(chat, outlet, occasion)

    def _gate(self, standing: Standing, spoken: Spoken, local: datetime) -> Reason | None:
        caps, times = self._parts.settings.initiative, [at for at, _ in spoken.times]
        own = self._parts.files.recent().proactive
        if standing.unanswered_greeting_at:
            return Reason.UNANSWERED
        today = sum(at.astimezone(local.tzinfo).date() == local.date() for at in times)
        if today >= _lower(caps.daily_cap, own.daily_cap):
            return Reason.DAILY_CAP
        if sum(local - at < _WEEK for at in times) >= _lower(caps.weekly_cap, own.weekly_cap):
            return Reason.WEEKLY_CAP
        is_too_soon = times and local - times[-1] < timedelta(hours=caps.gap_hours)
        return Reason.COOLING_DOWN if is_too_soon else None

    def _note_held_back(
        self, chat: Chat, spoken: Spoken, gate: Reason, occasion: Occasion, local: datetime
    ) -> None:
        spoken.held_back = (local.date().isoformat(), gate)
        trace = Trace(chat, local, Scene.UNPROMPTED, gate, [], outcome=Outcome.QUIET)
        trace.labels = [f"本想开口：{occasion.reason.meaning}"]
        self._parts.journal.record(trace, None)

    async def _speak(self, chat: Chat, outlet: Outlet, occasion: Occasion) -> None:
        room, now = await self._engine.rooms.enter(chat), self._parts.clock.monotonic()
        person = occasion.person
        if not chat.is_group:
            person = Person(chat.number, room.history.name_of(chat.number) or "")
        request = Request("initiative", occasion.reason, outlet, now, now, person)
        request.scene, request.occasion = Scene.UNPROMPTED, occasion.note
        request.errand = _Greeting(self._parts, chat)
        self._engine.floor.enqueue(room, request)

    async def _answer_what_is_owed(self, chat: Chat, outlet: Outlet) -> None:
        parts, now = self._parts, self._parts.clock.now()
        standing = await parts.standings.get(chat)
        if (
            self._engine.attention.is_asleep(now)
            or standing.is_muted(now)
            or standing.is_quiet(now)
        ):
            return
        room = await self._engine.rooms.enter(chat)
        found = await parts.transcripts.with_ids(chat, standing.owed)
        found |= {message.id: message for message in room.history.messages}
        by_speaker: dict[str, list[Message]] = {}
        for message in (found[each] for each in standing.owed if each in found):
            by_speaker.setdefault(message.speaker.number, []).append(message)
        standing.owed = ()
        parts.standings.put(chat, standing)
        since = parts.clock.monotonic()
        due = since + parts.rng.uniform(0, _WAKING_SECONDS) * parts.settings.pace
        for number, messages in list(by_speaker.items())[-3:]:
            request = Request(number, Reason.WOKE, outlet, due, due, messages[-1].speaker, messages)
            if not room.open_request(number):
                self._engine.floor.enqueue(room, request)


def _lower(cap: int, own: int | None) -> int:
    return cap if own is None else min(cap, own)


def _used_up(spoken: Spoken, local: datetime) -> set[Reason]:
    today = {why for at, why in spoken.times if at.astimezone(local.tzinfo).date() == local.date()}
    recent = {
        why for at, why in spoken.times if local - at < _SAME_KIND_AGAIN.get(why, timedelta())
    }
    # Whichever of these came first has been the day's hello.
    return today | recent | ({Reason.GREETING, Reason.WEATHER} if today & _MORNING_KINDS else set())
