"""Corrections made in a chat. They are stored for that chat, and write to no file."""

import re
from datetime import timedelta
from itertools import takewhile
from typing import NamedTuple

from persona.conversation import hearing
from persona.conversation.engine import Engine
from persona.conversation.parts import Parts
from persona.conversation.room import Room
from persona.core.chat import Chat, Message, Rank
from persona.core.errors import PersonaError
from persona.core.log import logger
from persona.core.outlet import Bubble, Outlet, SendError
from persona.core.quoting import quoted
from persona.core.text import one_line, shorten
from persona.mind.corrections import LONGEST_LINE, Correction, Corrections, CorrectionTimes
from persona.mind.objections import objection, wording

_RIGHT_AFTER = timedelta(minutes=10)
_ONE_REPLY = timedelta(minutes=1)
_ANSWER_SECONDS = 3 * 60
_MOST_WAITING, _MOST_COUNTED = 100, 500
_NEVER_MIND = re.compile(r"(?:算了|不用了?|取消|没事了?|不知道|想不出来?)[吧啦]?\W{0,3}")
_NO_WORDS = re.compile(r"(?:\[{1,2}[^\[\]]{1,40}\]{1,2}|\s)*+")


class Line(NamedTuple):
    text: str
    person: str = ""
    """Whom it was said to."""


class _Asked(NamedTuple):
    line: Line
    until: float


def may_teach(parts: Parts, message: Message) -> bool:
    teachers = parts.settings.access.teachers
    return message.rank is Rank.OPERATOR or message.speaker.number in teachers


class Teaching:
    def __init__(self) -> None:
        self._asked: dict[tuple[str, Chat, str], _Asked] = {}

    async def hear(self, message: Message, outlet: Outlet, engine: Engine) -> bool:
        """Whether it was a correction, which then enters no history and calls no model."""
        parts = engine.parts
        if not may_teach(parts, message) or message.late or message.poke:
            return False
        if not parts.settings.has("corrections"):
            return False
        if not hearing.may_hear(parts.settings.access, message):
            return False
        if (lesson := await self._lesson_in(message, outlet.account.number, engine)) is None:
            return False
        if await engine.admit(message, outlet) is None:
            return True
        line, better = lesson
        try:
            if better is None:
                del self._asked[_key(parts, message)]
                answer = "（好，只记下不这么说。）"
            else:
                answer = await self.correct(parts, message, line, better)
        except PersonaError as error:
            answer = str(error)
        if not await _answer(answer, message.chat, outlet, engine):
            self._asked.pop(_key(parts, message), None)  # a question that nobody saw
        return True

    async def correct(self, parts: Parts, message: Message, line: Line, better: str) -> str:
        """Commit it and return the answer. Without a better line, that asks for one."""
        if len(better) > LONGEST_LINE:
            raise PersonaError(f"这句太长了，超过了 {LONGEST_LINE} 字", "写短一点再发")
        line = Line(shorten(one_line(line.text), LONGEST_LINE), line.person)
        self._asked.pop(_key(parts, message), None)
        await _record(parts, message, line, better)
        if better:
            return f"（记下了：不说{quoted(line.text, 30)}，说{quoted(better, 30)}。）"
        until = parts.clock.monotonic() + _ANSWER_SECONDS
        self._asked[_key(parts, message)] = _Asked(line, until)
        return "（记下了。那 ta 会怎么说？直接发那句话；想不出就发「算了」。）"

    async def undo(self, parts: Parts, message: Message) -> str:
        self._asked.pop(_key(parts, message), None)
        stored = await parts.states.everyones(Corrections, message.chat)
        if not (stored := [each for each in stored if each.state.items]):
            return "这里没有可以撤销的纠正。"
        chat, person, own = max(stored, key=lambda each: each.state.items[-1].at)
        gone = own.items.pop()
        parts.states.put(own, chat, person)
        await parts.database.announce_change()
        return f"（撤销了对{quoted(gone.said, 30)}的纠正。）"

    async def _lesson_in(
        self, message: Message, account: str, engine: Engine
    ) -> tuple[Line, str | None] | None:
        """The line and the better one: empty if that is not given, None if it is declined."""
        parts, now = engine.parts, engine.parts.clock.monotonic()
        self._asked = {key: asked for key, asked in self._asked.items() if now < asked.until}
        if set(message.mentions) - {account}:
            return None
        text = one_line(message.text.replace(f"@{account}", " "))
        who = parts.files.recent().portrait
        if (better := objection(text, who.names, who.identity)) is not None:
            room = await engine.rooms.enter(message.chat)
            if line := await line_meant(parts, room, message, right_after=True):
                return line, better
        asked = self._asked.get(_key(parts, message))
        replied_to = message.quote.speaker if message.quote else None
        if not asked or (replied_to and replied_to.number != account):
            return None
        if _NO_WORDS.fullmatch(text) or text.startswith("/"):
            return None
        if _NEVER_MIND.fullmatch(text):
            return asked.line, None
        return asked.line, wording(text, who.names, who.identity) if better is None else better


async def line_meant(
    parts: Parts, room: Room, message: Message, *, right_after: bool = False
) -> Line | None:
    """The character's line that the message quotes, or else its latest reply."""
    if message.quote:
        found = await hearing.find_message(parts, room, message.quote.platform_id)
        is_spoken = found and found.own and not found.withheld
        return Line(found.text, found.answers or "") if found and is_spoken else None
    history = list(reversed(room.history.messages))
    start = next((n for n, each in enumerate(history) if each.own and not each.withheld), None)
    if start is None:
        return None
    last = history[start]
    if right_after and (start or message.at - last.at > _RIGHT_AFTER):
        return None
    reply = takewhile(
        lambda each: each.own and each.answers == last.answers and last.at - each.at < _ONE_REPLY,
        history[start:],
    )
    said = [each.text for each in reply if not each.withheld and not _NO_WORDS.fullmatch(each.text)]
    return Line(" ".join(reversed(said)), last.answers or "") if said else None


def _key(parts: Parts, message: Message) -> tuple[str, Chat, str]:
    return parts.character, message.chat, message.speaker.number


async def _record(parts: Parts, message: Message, line: Line, better: str) -> None:
    if parts.database.problem:
        raise PersonaError("数据库现在用不了，没能记下", "请管理员运行 qq-persona doctor")
    await parts.database.look_for_outside_changes()
    person, now = line.person or message.speaker.number, parts.clock.now()
    times = await parts.states.get(CorrectionTimes, None)
    own = await parts.states.get(Corrections, message.chat, person)
    earlier = next((each for each in own.items if each.said == line.text), None)
    if earlier:
        own.items.remove(earlier)
    elif len(own.items) >= _MOST_WAITING:
        raise PersonaError("没处理的纠正太多了", "先用 qq-persona proposals 处理一些")
    else:
        times.moments = [*times.moments, now][-_MOST_COUNTED:]
        parts.states.put(times, None)
    # A new id, so that the operator cannot apply a wording that they have not read.
    better = better or (earlier.better if earlier else "")
    own.items.append(Correction(at=now, said=line.text, better=better))
    parts.states.put(own, message.chat, person)
    await parts.database.announce_change()


async def _answer(text: str, chat: Chat, outlet: Outlet, engine: Engine) -> bool:
    standing, now = await engine.standing(chat, outlet), engine.parts.clock.now()
    if standing.is_muted(now) or standing.is_quiet(now):
        return False
    try:
        await outlet.send(chat, Bubble((text,)))
    except SendError as error:
        logger.warning("{} 里对纠正的回答没发出去：{}", chat, error)
        return False
    return True
