"""One scene: lines that are written one at a time and said aloud in a chat."""

import asyncio
from dataclasses import replace

from persona.conversation.budget import Spender
from persona.conversation.engine import Engine
from persona.conversation.rehearsal import Rehearsal, rehearse
from persona.core.chat import Chat, Message, Person
from persona.core.log import log_failure, logger, redact
from persona.core.outlet import Bubble, Outlet, SendError, SendUnconfirmed
from persona.core.quoting import quoted
from persona.core.text import one_line
from persona.core.trace import Outcome, Reason
from persona.core.turn import Scene as Situation
from persona.core.turn import Turn
from persona.operations.theater.floor import Actor, Floor, Line
from persona.speech.pace import Typist
from persona.speech.repeats import Exchange, find_repeat

_SENTENCES, _LINES_SHOWN = 2, 24
_MAX_LINE_CHARACTERS = 100
_IDLE_SECONDS = 10 * 60


class Scene:
    def __init__(
        self, host: Engine, chat: Chat, outlet: Outlet, floor: Floor, spender: Spender
    ) -> None:
        self.floor = floor
        self.topic = ""
        self.turns_left = 0
        self.ending = ""
        """Why it ended early."""
        self.task: asyncio.Task[None] | None = None
        self._host = host
        self._chat = chat
        self._outlet = outlet
        self._spender = spender
        self._addressees: dict[str, Person] = {}
        self._introduced: set[Actor] = set()
        self._active_at = host.parts.clock.monotonic()

    @property
    def is_playing(self) -> bool:
        return self.task is not None and not self.task.done()

    @property
    def is_open(self) -> bool:
        is_idle = self._host.parts.clock.monotonic() - self._active_at > _IDLE_SECONDS
        return self.is_playing or (self.turns_left > 0 and not is_idle)

    @property
    def is_on_its_last_line(self) -> bool:
        return self.is_playing and self.turns_left <= 1

    @property
    def asker(self) -> str | None:
        return self._spender.person

    def play(self) -> None:
        self._active_at = self._host.parts.clock.monotonic()
        if not self.is_playing:
            self.task = asyncio.create_task(self._play())

    def stop(self) -> None:
        self.turns_left = 0
        if self.task:
            self.task.cancel()

    async def _play(self) -> None:
        try:
            while self.turns_left > 0 and (cue := self.floor.cue) and await self._may_speak():
                await self._take_turn(cue.actor)
                self.turns_left -= 1
        except SendError as error:
            self.turns_left, self.ending = 0, str(error)
            logger.warning("{} 的一句台词没发出去：{}", self._chat, error)
        except Exception as error:  # noqa: BLE001
            self.turns_left, self.ending = 0, Outcome.CRASHED.meaning
            log_failure(f"{self._chat} 的这场戏出错了", error)

    async def _may_speak(self) -> bool:
        parts = self._host.parts
        standing, now = await parts.standings.get(self._chat), parts.clock.now()
        if standing.is_muted(now) or standing.is_quiet(now):
            self.turns_left = 0
        return self.turns_left > 0

    async def _take_turn(self, actor: Actor) -> None:
        parts, cue = self._host.parts, self.floor.cue
        typist = Typist(parts.settings.pace, parts.clock, parts.rng, parts.clock.monotonic())
        *history, last = await self._as_heard_by(actor)
        answered = await self._ids_heard()
        turn = Turn(
            self._chat, Situation.usual_in(self._chat), parts.clock.now(), (last,), tuple(history)
        )
        turn = replace(turn, speaker=last.speaker, occasion=self._direction(actor))
        spender = replace(self._spender, character=actor.parts.character)
        result = await rehearse(actor.parts, turn, Reason.THEATER, spender, on_stage=_SENTENCES)
        text, to = self._line_of(result, [*history, last])
        if result.failure:
            self.turns_left, self.ending = 0, str(result.failure)
        elif text:
            await typist.type(text)
            is_recalled = answered and answered[-1] not in await self._ids_heard()
            # A new cue means that a person has spoken meanwhile, and is to be answered instead.
            if not is_recalled and await self._may_speak() and self.floor.cue is cue:
                await self._say(actor, result, text, to)
        if not result.failure and self.floor.cue is cue:
            self.floor.passed(actor)
        if result.trace.outcome is Outcome.SPOKE and not result.trace.sent:
            result.trace.outcome = Outcome.NOTHING_TO_SEND
        result.trace.labels.append(f"{actor.person.name}：{cue.why if cue else ''}")
        parts.journal.record(result.trace, self._spender.person)

    def _line_of(self, result: Rehearsal, history: list[Message]) -> tuple[str, Person | None]:
        parts = [part for bubble in result.bubbles for part in bubble.parts]
        to = next((part for part in parts if isinstance(part, Person)), None)
        sentences = [
            "".join(p for p in b.parts if isinstance(p, str)).strip() for b in result.bubbles
        ]
        joined = "".join(s + ("" if not s[-1].isalnum() else "，") for s in sentences if s)
        text = one_line(joined).removesuffix("，")
        earlier = [Exchange("", message.text) for message in history]
        if len(text) > _MAX_LINE_CHARACTERS or find_repeat(text, history[-1].text, earlier):
            return "", None
        last = self.floor.lines[-1] if self.floor.lines else None
        # A person who asked is answered, and then has the floor again.
        asker = last.speaker if last and last.to and not self.floor.actor(last.speaker) else None
        return text, to or asker

    async def _say(self, actor: Actor, result: Rehearsal, text: str, to: Person | None) -> None:
        opening = [] if actor in self._introduced else result.opening
        self._introduced.add(actor)
        is_host = actor is self.floor.actors[0]
        speaker = self._outlet.account if is_host else actor.person
        message = Message(self._chat, speaker, text, self._host.parts.clock.now(), own=is_host)
        self.note(message, Line(actor.person, to))  # first: an answer can overtake the receipt
        for line in (*opening, text):
            try:
                bubble = Bubble((redact(f"{actor.person.name}：{line}"),))
                platform_id = await self._outlet.send(self._chat, bubble)
            except SendUnconfirmed:
                platform_id = None
        message.platform_id, message.answers = platform_id, self._spender.person
        (await self._host.rooms.enter(self._chat)).history.add(message)
        result.trace.sent.append(message.id)
        self._active_at = self._host.parts.clock.monotonic()

    def note(self, message: Message, line: Line) -> None:
        if line.to:
            self._addressees[message.id] = line.to
        self.floor.said(line, message.text)

    async def _ids_heard(self) -> list[str]:
        return [each.id for each in (await self._host.rooms.enter(self._chat)).history.messages]

    async def _as_heard_by(self, actor: Actor) -> list[Message]:
        """What was said aloud, with this actor's lines as its own."""
        history = (await self._host.rooms.enter(self._chat)).history.messages
        heard = [
            Message(self._chat, other.person, "[来了]", self._host.parts.clock.now())
            for other in self.floor.actors
            if other is not actor
        ]
        aloud = [each for each in history if not each.withheld][-_LINES_SHOWN:]
        for message in aloud:
            speaker = self.floor.actors[0].person if message.own else message.speaker
            own, to = speaker == actor.person, self._addressees.get(message.id)
            whom = "你" if to == actor.person else to and to.name
            text = f"（对{whom}）{message.text}" if whom and not own else message.text
            text = text.replace("@你", f"@{self.floor.actors[0].person.name}")
            heard.append(Message(self._chat, speaker, text, message.at, own=own, id=message.id))
        return heard if not heard[-1].own else [*heard, heard[0]]

    def _direction(self, actor: Actor) -> str:
        others = "、".join(each.person.name for each in self.floor.actors if each is not actor)
        topic = f"话题是{quoted(self.topic, 100)}。" if self.topic else ""
        return (
            f"{others}也在场。{topic}轮到你了，只说你自己的一句，别重复谁说过的。"
            "专对某个人说就用 [[@名字]] 开头，不写就是对大家说；没话说就 [[沉默]]。"
        )
