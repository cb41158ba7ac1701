"""A reply as the model writes it, turned into bubbles.

Nothing is decided before a line is whole, so the way a stream is cut into chunks changes nothing.
"""

import re

from persona.core.chat import Person
from persona.core.outlet import Bubble
from persona.core.settings import SpeechSettings
from persona.core.text import shorten, visible_length
from persona.core.turn import Marker
from persona.speech.cleanup import Change, Cleaner, Stage
from persona.speech.markers import (
    MENTION,
    SILENCE,
    closes_marker,
    ends_inside_marker,
    take_markers,
)
from persona.speech.reasoning import ReasoningFilter, ends_reasoning

MAX_BUBBLES = 10
MAX_REPLY_CHARACTERS = 4000  # QQ is said to refuse a message of about 4,500
MAX_STREAM_CHARACTERS = 20_000  # with reasoning

_SHORT_BUBBLE = 40
_CUT_OFF_BUBBLE = 200
_LINE_BREAK = re.compile("[\n\u2028\u2029\x85]")
# Control codes, halves of surrogate pairs, and the non-characters that shaping uses itself.
_UNSENDABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufdd0-\ufdd3\ufeff]")
_MENTIONED = re.compile(r"\ufdd2(\d+)\ufdd3 *")
_TYPED_MENTION = re.compile(r"@(\S+) +")
_FENCE = re.compile(r"\s*```[^`]*$")
# What removing a direction can leave behind. A lone ？ or 。。。 is something that people do send.
_LEFTOVER = re.compile(r"(?!。。)[\s\u200b-\u200d。，、；：,;:]*")
_WHOLE_SENTENCES = re.compile(".*[。！？!?…～]")


class Draft:
    def __init__(self, stage: Stage, settings: SpeechSettings, room: int = MAX_BUBBLES) -> None:
        """`room` is how many more messages the flood guard allows this reply."""
        self.markers: list[Marker] = []
        self.ran_away = False
        """The reply is past the length limit, and nothing more should be read."""
        self._stage = stage
        self._strip_period = settings.strip_period
        self._room = room
        self._reasoning = ReasoningFilter()
        self._cleaner = Cleaner(stage, keep_directions=settings.stage_directions)
        self._mentioned: list[Person] = []
        self._unfinished = ""
        self._received = 0
        self._taken = 0
        self._closed = False
        self._start_over()

    def _start_over(self) -> None:
        self.markers.clear()
        self._texts: list[str] = []
        self._code: list[str] | None = None
        self._open_marker: list[str] = []
        self._lone_mentions = ""
        self._length = 0
        self._off_script = False

    @property
    def changes(self) -> set[Change]:
        return self._cleaner.changes

    @property
    def had_reasoning(self) -> bool:
        return self._reasoning.found

    @property
    def silent(self) -> bool:
        return any(marker.name == SILENCE for marker in self.markers)

    @property
    def empty(self) -> bool:
        """It has neither words nor the choice to say none."""
        return not (self._texts or self._taken or self.silent)

    @property
    def ready(self) -> list[Bubble]:
        """The bubbles not yet taken that nothing still to come can alter."""
        if self.silent or SILENCE in self._unfinished or ends_reasoning(self._unfinished):
            return []
        # Until the end, the last place is kept for whatever does not fit.
        texts = self._texts if self._closed else self._texts[: self._room - self._taken - 1]
        return [self._bubble(text) for text in texts]

    def take(self) -> None:
        """The first ready bubble has gone out."""
        del self._texts[0]
        self._taken += 1

    def feed(self, chunk: str) -> None:
        chunk = chunk[: MAX_STREAM_CHARACTERS - self._received]
        self._received += len(chunk)
        first, *later = _LINE_BREAK.split(_UNSENDABLE.sub("", chunk))
        self._unfinished += first
        for piece in later:
            self._read(self._unfinished)
            self._unfinished = piece
        self.ran_away |= self._received == MAX_STREAM_CHARACTERS

    def finish(self, *, cut_off: bool = False) -> None:
        """`cut_off` says that the model was stopped, so its last line may be half a sentence."""
        cut_off |= self.ran_away
        complete = len(self._texts)
        self._read(self._unfinished)
        self._unfinished = ""
        if cut_off and len(self._texts) > complete and not self.ran_away:
            self._drop_half_sentence()
        if not cut_off:
            self._abandon_marker()
        self._end_code()
        if self._lone_mentions:
            self._texts.append(self._lone_mentions)
        self._fit_room()
        if cut_off or self.ran_away:
            self.changes.add(Change.CUT_OFF)
        if self.had_reasoning:
            self.changes.add(Change.REASONING)
        self._closed = True

    def _read(self, line: str) -> None:
        if self._length > MAX_REPLY_CHARACTERS or not (visible := self._reasoning.visible(line)):
            return
        if visible.retracts:
            self._start_over()
        if not self._open_marker:
            self._read_visible(visible.text)
        elif closes_marker(visible.text):
            held, self._open_marker = self._open_marker, []
            self._read_visible(" ".join([*held, visible.text]))
        elif "[[" in visible.text:
            self._abandon_marker()
            self._read_visible(visible.text)
        else:
            self._open_marker.append(visible.text)

    def _abandon_marker(self) -> None:
        """A marker that never closed is taken to end with its own line."""
        held, self._open_marker = self._open_marker, []
        for line in held:
            self._read_visible(line, may_wait=False)

    def _read_visible(self, line: str, *, may_wait: bool = True) -> None:
        if self._off_script:
            return
        if self._code is not None:
            self._code.append(take_markers(line, self._on_marker, in_code=True))
            if _FENCE.match(line):
                self._end_code()
        elif may_wait and ends_inside_marker(line):
            self._open_marker = [line]
        elif _FENCE.match(line):
            self._code = [take_markers(line, self._on_marker).strip()]
        elif self._cleaner.is_for_another(line):
            self.changes.add(Change.OTHER_SPEAKER)
            # Before the reply it is an echo. After it, the rest answers a line that nobody said.
            self._off_script = self._length > 0
        else:
            self._read_speech(line.strip())

    def _read_speech(self, line: str) -> None:
        # The history shows mentions as people see them, and models copy that form.
        if (typed := _TYPED_MENTION.match(line)) and typed[1] in self._stage.people:
            line = self._on_marker(Marker(MENTION, typed[1])) + line[typed.end() :]
        text = self._cleaner.clean(take_markers(line, self._on_marker).strip())
        if text != line and not line.startswith(("，", ",")):
            text = text.lstrip("，,、：")
        if not _LEFTOVER.fullmatch(_MENTIONED.sub("", text)):
            self._add(self._lone_mentions + text)
            self._lone_mentions = ""
        elif _MENTIONED.search(text):
            self._lone_mentions += text

    def _end_code(self) -> None:
        code, self._code = self._code, None
        if code and any(line.strip() and not _FENCE.match(line) for line in code):
            self._add("\n".join(code).rstrip())

    def _on_marker(self, marker: Marker) -> str:
        if marker.name != MENTION:
            self.markers.append(marker)
            return ""
        person = self._stage.people.get(marker.argument) if self._stage.can_mention else None
        if person is None:
            return ""
        self._mentioned.append(person)
        return f"\ufdd2{len(self._mentioned) - 1}\ufdd3"

    def _add(self, text: str) -> None:
        was_first = self._length == 0
        self._length += len(text) + 1
        if self._length <= MAX_REPLY_CHARACTERS:
            self._texts.append(text)
            return
        self.ran_away = True
        if was_first:
            start = _MENTIONED.sub("", text)[: _CUT_OFF_BUBBLE + 1]
            sentences = _WHOLE_SENTENCES.match(start)
            self._texts.append(sentences[0] if sentences else shorten(start, _CUT_OFF_BUBBLE))

    def _drop_half_sentence(self) -> None:
        last = self._texts.pop()
        if sentences := _WHOLE_SENTENCES.match(last):
            self._texts.append(sentences[0])
        elif not self._texts and not self._taken:
            self._texts.append(last)

    def _fit_room(self) -> None:
        last = self._room - self._taken - 1
        if self.ran_away:
            # An endless reply is a model going round in circles: its start is all it has to say.
            self._texts = list(dict.fromkeys(self._texts[: max(last, 1)]))
        elif len(self._texts) > last + 1:
            self._texts[last:] = ["\n".join(self._texts[last:])]
            self.changes.add(Change.JOINED)

    def _bubble(self, text: str) -> Bubble:
        one_period = text.endswith("。") and not text.endswith("。。")
        if self._strip_period and one_period and visible_length(text) <= _SHORT_BUBBLE:
            self.changes.add(Change.PERIOD)
            text = text[:-1]
        pieces = _MENTIONED.split(text)
        parts = (self._mentioned[int(p)] if index % 2 else p for index, p in enumerate(pieces))
        return Bubble(tuple(part for part in parts if part))
