"""Talking to each person as what they are to the character."""

import re
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from persona.core.chat import Message
from persona.core.quoting import plain_name, quoted
from persona.core.turn import Brief, Faculty, Reply, Turn
from persona.mind.emotion import Danger, Reading
from persona.mind.relations.address import address_after
from persona.mind.relations.relation import LONGEST_ADDRESS, Bond, Relation
from persona.mind.relations.tone import tone_of
from persona.store.states import States

_STATED_BOND = re.compile(r"[^：群]{0,8}[关關][系係]：")


@dataclass(frozen=True)
class Rapport:
    """How it stands with the person whom it answers. The defaults change nothing."""

    closeness: float | None = None
    trust: float = 0
    modesty: float = 0


class Relations(Faculty):
    def __init__(self, states: States, zone: ZoneInfo) -> None:
        self._states = states
        self._zone = zone

    async def brief(self, turn: Turn) -> Brief:
        if not turn.speaker:
            return Brief()
        relation = await self._states.get(Relation, turn.chat, turn.speaker.number)
        tone = tone_of(relation)
        rapport = Rapport(relation.closeness, relation.trust, tone.modesty)
        if turn.signal(Danger):
            return Brief(signal=rapport)
        address = relation.address and f"称呼用{quoted(relation.address, LONGEST_ADDRESS)}"
        if _files_know_better(turn, relation):
            note = address and f"{address}。"
        else:
            who = "你跟对方" if relation.bond is Bond.STRANGER else "对方是"
            note = f"{who}{tone.layer}：{address or tone.address}，{tone.jokes}。"
        label = f"关系：{tone.layer}，亲近 {relation.closeness:.0f}"
        return Brief(notes=(note,) if note else (), labels=(label,), signal=rapport)

    async def absorb(self, turn: Turn, reply: Reply) -> None:
        """Contact takes words from both. A poke, a silence or a mention of someone is none."""
        if not (turn.speaker and reply.text and any(not each.poke for each in turn.new)):
            return
        relation = await self._states.get(Relation, turn.chat, turn.speaker.number)
        relation.meet(turn.at.astimezone(self._zone), turn.signal(Reading) or Reading())
        relation.name = plain_name(turn.speaker.name)
        if turn.is_asked:
            for message in turn.new:
                relation.address = address_after(message.text, relation.address)
        self._states.put(relation, turn.chat, turn.speaker.number)

    async def unsay(self, message: Message) -> None:
        if asked := address_after(message.text, ""):
            relation = await self._states.get(Relation, message.chat, message.speaker.number)
            if relation.address == asked:
                relation.address = ""
                self._states.put(relation, message.chat, message.speaker.number)


def _files_know_better(turn: Turn, relation: Relation) -> bool:
    """A character written as someone's grandmother must not be told that they have just met."""
    if turn.chat.is_group or relation.bond_is_set:
        return False
    return any(_STATED_BOND.match(line) for line in turn.portrait.identity)
