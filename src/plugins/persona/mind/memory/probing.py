"""Asking about a fuzzy memory, and learning from the answer."""

from dataclasses import replace
from datetime import datetime, timedelta

from persona.core.memory import PART_LENGTH, Kind, Memory
from persona.core.text import is_question, shorten
from persona.core.turn import Reply, Turn
from persona.mind.memory.correction import confirms, denies
from persona.mind.memory.memories import Memories, may_correct
from persona.store.memories import Scope
from persona.store.probes import ProbeLog
from persona.store.states import State, States

_ANSWER_WITHIN = timedelta(minutes=30)


class _Asked(State):
    key = "probe"

    memory: str = ""
    at: datetime | None = None


class Probing:
    def __init__(self, memories: Memories, states: States, log: ProbeLog) -> None:
        self._memories = memories
        self._states = states
        self._log = log

    async def follow(self, turn: Turn, reply: Reply, fuzzy: Memory | None) -> list[str]:
        """Settle the last probe by this turn's words, or note a new one. Returns labels."""
        if not turn.speaker or not turn.new:
            return []
        person = turn.speaker.number
        asked = await self._states.get(_Asked, turn.chat, person)
        if asked.at:
            self._states.remove(_Asked, turn.chat, person)
            if turn.at - asked.at < _ANSWER_WITHIN and (settled := await self._settle(turn, asked)):
                return [settled]
        if fuzzy and is_question(reply.text):
            self._states.put(_Asked(memory=fuzzy.id, at=turn.at), turn.chat, person)
            self._log.record("asked", turn.chat, person, turn.at)
            return ["求证了一条模糊的记忆"]
        return []

    async def _settle(self, turn: Turn, asked: _Asked) -> str | None:
        person, said = turn.new[-1].speaker.number, turn.text.replace("@你", " ")
        memories = self._memories
        # Only this chat's own: a private answer must not change what a group remembers.
        memory = (await memories.rows.with_ids([Scope(turn.chat)], [asked.memory])).get(
            asked.memory
        )
        if denies(said):
            self._log.record("denied", turn.chat, person, turn.at)
            if memory and may_correct(person, memory):
                await self._correct(memory, turn, said)
            return "求证被否认了"
        if confirms(said):
            self._log.record("confirmed", turn.chat, person, turn.at)
            if memory:
                memories.rows.database.write(memories.strengthen(memory))
            return "求证得到了确认"
        return None

    async def _correct(self, wrong: Memory, turn: Turn, said: str) -> None:
        speaker = turn.new[-1].speaker
        gist = shorten(f"你记错过一件事，对方纠正说：{said.strip()}", PART_LENGTH)
        correction = replace(
            self._memories.draft(turn.chat, gist),
            kind=Kind.CORRECTION,
            about=speaker,
            teller=speaker.number,
            source="chat",
            origin=turn.new[-1].id,
        )
        change = await self._memories.prepare(correction)
        change.statements.append(self._memories.rows.update(wrong.id, superseded=True))
        self._memories.apply(change)
