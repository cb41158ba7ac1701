"""Messages as the model reads them. What people type is data: it cannot pass for anything else."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import timedelta

from persona.core.chat import Message, Person
from persona.core.text import one_line, shorten

_NAME_LENGTH = 16
_QUOTE_LENGTH = 40
_LONG_PAUSE = timedelta(minutes=30)
_NOT_NAMES = ("你", "我", "系统", "规矩", "现在", "system", "assistant", "user")

# The engine alone writes 【】, so a heading or a note cannot be typed.
_ENGINE_BRACKETS = str.maketrans("【】", "〖〗")
# The inside of `[[`, `]]`, `<|im_start|>` and `<think>`: a space there makes them ordinary text.
_SEAMS = re.compile(
    r"(?<=[\[［〔])(?=[\[［〔])|(?<=[\]］〕])(?=[\]］〕])|(?<=<)(?=[|｜]|/?think|/?s>)", re.I
)
_NOT_IN_NAMES = re.compile(r"[:：#＃@\[\]［］【】〔〕（）()「」<>]")
_INVISIBLE = re.compile("[\u200b\u200c\u200e\u200f\u202a-\u202e\u2060-\u2069\u3164\ufeff]")


def as_data(text: str) -> str:
    return _SEAMS.sub(" ", _INVISIBLE.sub("", text).translate(_ENGINE_BRACKETS))


def plain_name(name: str) -> str:
    printable = "".join(char if char.isprintable() else " " for char in _INVISIBLE.sub("", name))
    return one_line(_NOT_IN_NAMES.sub(" ", printable))[:_NAME_LENGTH].strip() or "某人"


def history_limit(message: Message) -> int:
    """How many characters a message gets once it is history."""
    return 600 if message.own or message.addressed else 200


class Transcript:
    """Gives each person one label, under their latest name, and writes their lines with it."""

    def __init__(
        self, messages: Iterable[Message], own_names: Collection[str], account: str
    ) -> None:
        self._account = account
        quoted: dict[str, Person] = {}
        speakers: dict[str, Person] = {}
        for message in messages:
            if message.quote and message.quote.speaker:
                quoted[message.quote.speaker.number] = message.quote.speaker
            if not message.own:
                speakers[message.speaker.number] = message.speaker
        everyone = [person for person in (quoted | speakers).values() if person.number != account]
        self._labels = _labels(everyone, own_names)
        self.people = {
            self._labels[person.number]: Person(person.number, plain_name(person.name))
            for person in everyone
        }

    def label(self, person: Person) -> str:
        return "你" if person.number == self._account else self._labels[person.number]

    def lines(self, message: Message, limit: int) -> str:
        if message.own:
            return shorten(message.text, limit)
        label = self.label(message.speaker)
        first, *more = [line for line in as_data(message.text).splitlines() if line.strip()] or [""]
        # Every line is labelled, so that a line break cannot start someone else's.
        said = "".join([first, *(f"\n{label}：{line}" for line in more)])
        return f"{label}：{self._quoting(message)}{shorten(said, limit)}"

    def _quoting(self, message: Message) -> str:
        if not (quote := message.quote):
            return ""
        if not quote.speaker:
            return "（回复一条更早的消息）"
        excerpt = shorten(one_line(as_data(quote.text)), _QUOTE_LENGTH)
        words = "「{}」".format(excerpt.replace("「", "『").replace("」", "』")) if excerpt else ""
        return f"（回复{self.label(quote.speaker)}{words}）"


def pause_between(earlier: Message, later: Message) -> str:
    pause = later.at - earlier.at
    if pause < _LONG_PAUSE:
        return ""
    hours = pause / timedelta(hours=1)
    if hours < 1:
        return "【过了半个多小时】\n"
    return f"【过了 {round(hours)} 小时】\n" if hours < 36 else f"【过了 {round(hours / 24)} 天】\n"


def _looks(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().replace(" ", "")


def _labels(people: Collection[Person], own_names: Collection[str]) -> dict[str, str]:
    """Namesakes get the end of their number: enough to tell them apart, too little to find them."""
    names = {person.number: plain_name(person.name) for person in people}
    uses = Counter(map(_looks, [*names.values(), *own_names, *_NOT_NAMES]))
    labels = {}
    for number, name in names.items():
        digits = 2
        if uses[_looks(name)] > 1:
            rivals = [n for n in names if n != number and _looks(names[n]) == _looks(name)]
            while digits < len(number) and any(n.endswith(number[-digits:]) for n in rivals):
                digits += 1
            name = f"{name}#{number[-digits:]}"
        labels[number] = name
    return labels
