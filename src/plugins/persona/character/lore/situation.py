"""A turn as lore sees it."""

from datetime import timedelta
from random import Random
from zoneinfo import ZoneInfo

from persona.character.lore.keys import Matcher
from persona.character.lore.macros import MacroContext, expand_macros
from persona.core.quoting import plain_name, quoted
from persona.core.turn import Turn


class Situation:
    def __init__(self, turn: Turn, zone: ZoneInfo) -> None:
        self.portrait = portrait = turn.portrait
        self.messages = messages = (*turn.history, *turn.new)
        self._char = next(iter(portrait.names), "你")
        self._user = plain_name(turn.speaker.name) if turn.speaker else "大家"
        # Seeded by the turn, so that one rebuilt for display rolls as it did.
        self.rng = Random(f"{turn.chat}|{turn.at.timestamp()}|{len(messages)}|{turn.text}".encode())
        earlier = next((each.at for each in reversed(turn.history) if not each.own), turn.at)
        values = {
            "description": "\n".join([*portrait.identity, *portrait.background]),
            "personality": "\n".join(portrait.personality),
            "scenario": "\n".join(portrait.background),
            "persona": "",
            "lastmessage": quoted(messages[-1].text) if messages else "",
            "idle_duration": _in_words(turn.at - earlier),
        }
        self.macros = MacroContext(values, turn.at.astimezone(zone), self.rng, str(turn.chat))
        self.matcher = Matcher(self._char, self._user, self.expand, turn.at)

    def expand(self, text: str) -> str:
        return expand_macros(text, self._char, self._user, self.macros)

    def lines(self, count: int) -> list[str]:
        newest_first = self.messages[::-1][:count]
        return [f"{self._char if m.own else m.speaker.name}: {m.text}" for m in newest_first]


def _in_words(pause: timedelta) -> str:
    minutes = int(pause.total_seconds() // 60)
    for size, unit in ((24 * 60, "天"), (60, "小时"), (1, "分钟")):
        if minutes >= size:
            return f"{minutes // size} {unit}"
    return "片刻"
