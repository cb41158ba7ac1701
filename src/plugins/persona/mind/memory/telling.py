"""Memories as the model reads them: as quoted data, and no clearer than they are."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta

from persona.core.chat import Person
from persona.core.knowing import Knowing, knowing_of
from persona.core.memory import Clarity, Kind, Memory
from persona.core.quoting import plain_name, quoted
from persona.core.turn import Turn

_THOUGHT = "你当时心里想过"
_THOUGHT_TEXT = re.compile(f"(?<={_THOUGHT})「[^「」]*」")
_MARKS = {
    Kind.PROMISE: "约定",
    Kind.BOUNDARY: "别越过",
    Kind.SORE: "痛处，别主动戳",
    Kind.COMFORT: "这样能让对方好受些",
    Kind.DIARY: "你的日记",
}
_KNOWN = {
    Knowing.DID: "你亲身经历的",
    Knowing.SAW: "你在场看到的",
    Knowing.TOLD: "你听别人说的，没有亲眼见到",
    Knowing.LATER: "你事后才知道的，当时并不知情",
    Knowing.NONE: "世界设定，你没经历过，也没人告诉过你；别说成自己的经历或见闻",
    Knowing.SAID: "你说过的话",
}


def people_in(turn: Turn) -> dict[str, Person]:
    """By number, under the name that each goes by now."""
    return {m.speaker.number: m.speaker for m in (*turn.history, *turn.new) if not m.own}


def tell(memory: Memory, turn: Turn, people: Mapping[str, Person]) -> str:
    if memory.kind is Kind.THOUGHT:
        return _THOUGHT + quoted(memory.gist)
    is_clear = memory.clarity(turn.at) is Clarity.CLEAR
    text = memory.text if is_clear else memory.gist
    about = memory.about
    if about and about.name and about.number in people:  # they may have been renamed since
        text = text.replace(about.name, plain_name(people[about.number].name))
    is_hearsay = about and memory.teller not in ("", about.number)
    remarks = [
        _whose(memory, turn, people),
        age(memory.at, turn.at) if memory.chat else "",
        "听别人说的" if is_hearsay else "",
        _MARKS.get(memory.kind, ""),
        _KNOWN[knowing] if (knowing := knowing_of(memory)) else "",
        "" if is_clear else "细节记不清了",
    ]
    said = "，".join(filter(None, remarks))
    return quoted(text, 500) + (f"（{said}）" if said else "")


def conceal_thoughts(prompt_text: str) -> str:
    """For any prompt that a person is shown."""
    return _THOUGHT_TEXT.sub("（不显示）", prompt_text)


def age(then: datetime, now: datetime) -> str:
    days = (now - then) / timedelta(days=1)
    if days < 1:
        return ""
    if days < 60:
        return f"{round(days)} 天前"
    return f"{round(days / 30)} 个月前" if days < 700 else f"{round(days / 365)} 年前"


def _whose(memory: Memory, turn: Turn, people: Mapping[str, Person]) -> str:
    if not memory.about or not turn.chat.is_group:
        return ""
    if turn.speaker and memory.about.number == turn.speaker.number:
        return "正跟你说话的这位的事"
    return f"{plain_name(people.get(memory.about.number, memory.about).name)}的事，不是眼前这位的"
