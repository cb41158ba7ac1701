"""Which memories a turn gets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from persona.core.chat import Person
from persona.core.memory import Clarity, Kind, Memory
from persona.core.quoting import plain_name
from persona.core.turn import Turn
from persona.mind.calendar import read_anniversary
from persona.mind.emotion import Reading
from persona.mind.memory.memories import Memories
from persona.mind.memory.telling import people_in, tell
from persona.store.memories import Scope

_MAX_MEMORIES, _MAX_CHARACTERS = 5, 560
_OF_OTHERS = re.compile("[他她谁誰]|大家|我们|我們|群里|群裡|有人|别人")
_DATE = re.compile(
    r"(?:农历)?(?:\d+ ?月 ?\d+[日号]?"
    r"|[一二三四五六七八九十正冬腊]+月[初廿十一二三四五六七八九]+日?)"
)


@dataclass(frozen=True)
class Recalled:
    told: tuple[Memory, ...] = ()
    called_up: frozenset[str] = frozenset()
    """The ids of those that the words brought back. The rest are kept in mind anyway."""
    fuzzy: Memory | None = None
    """One that may only be asked about."""


async def recall(memories: Memories, turn: Turn, zone: ZoneInfo) -> Recalled:
    people = people_in(turn)
    if turn.recalled_then is not None:
        stored = await memories.rows.with_ids(await memories.scopes(turn.chat), turn.recalled_then)
        return _choose(
            [stored[each] for each in turn.recalled_then if each in stored], [], turn, people
        )
    text = turn.text.replace("@你", " ").strip()
    found = []
    if text and turn.speaker:
        context = "\n".join(message.text for message in turn.history[-2:])
        speaker = turn.speaker.number if turn.chat.is_group else ""
        found = await memories.find(turn.chat, text, context=context, speaker=speaker, in_turn=True)
    fitting = [memory for memory, _ in found if _is_for(turn, memory, people)]
    return _choose(fitting, await _at_hand(memories, turn, zone), turn, people)


def _choose(
    fitting: list[Memory], at_hand: list[Memory], turn: Turn, people: Mapping[str, Person]
) -> Recalled:
    told: dict[str, Memory] = {}
    fuzzy, left = None, _MAX_CHARACTERS
    boundaries = [memory for memory in at_hand if memory.kind is Kind.BOUNDARY]
    for memory in (*fitting[:2], *boundaries, *fitting[2:], *at_hand):
        if memory.clarity(turn.at) is Clarity.FUZZY:
            is_askable = memory in fitting and memory.kind not in (Kind.THOUGHT, Kind.DIARY)
            fuzzy = fuzzy or (memory if is_askable else None)
        elif memory.id not in told and (size := len(tell(memory, turn, people))) <= left:
            told[memory.id], left = memory, left - size
            if len(told) == _MAX_MEMORIES:
                break
    called_up = frozenset(memory.id for memory in fitting if memory.id in told)
    # With something clear to go on, a question about a vague one would only be odd.
    return Recalled(tuple(told.values()), called_up, None if called_up else fuzzy)


def _is_for(turn: Turn, memory: Memory, people: Mapping[str, Person]) -> bool:
    """Asking about oneself brings back nobody else's memories, and neither does taking a name."""
    if not memory.about or not turn.speaker or memory.about.number == turn.speaker.number:
        return True
    names = {
        plain_name(each.name) for each in (memory.about, people.get(memory.about.number)) if each
    }
    if plain_name(turn.speaker.name) in names:
        return False
    is_named = any(name in turn.text for name in names)
    return is_named or "我" not in turn.text or _OF_OTHERS.search(turn.text) is not None


async def _at_hand(memories: Memories, turn: Turn, zone: ZoneInfo) -> list[Memory]:
    if not turn.speaker:
        return []
    reading = turn.signal(Reading)
    is_hurting = reading and reading.emotion and reading.emotion.is_painful
    kinds = [Kind.BOUNDARY, Kind.DAY, *([Kind.COMFORT, Kind.SORE] if is_hurting else [])]
    scopes, ids = await memories.scopes(turn.chat), list[str]()
    for scope in (each for each in scopes if each != Scope()):
        at_hand = (await memories.shelves.open(scope)).at_hand
        ids += [each for kind in kinds for each in at_hand.get((turn.speaker.number, kind), ())]
    stored = await memories.rows.with_ids(scopes, ids)
    found = (stored[each] for each in ids if each in stored)
    return [each for each in found if each.kind is not Kind.DAY or _is_today(each, turn, zone)]


def _is_today(memory: Memory, turn: Turn, zone: ZoneInfo) -> bool:
    written = _DATE.search(memory.gist)
    day = read_anniversary(written[0]) if written else None
    return day is not None and day.falls_on(turn.at.astimezone(zone).date())
