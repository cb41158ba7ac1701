"""One line of a reply, without what only a model would have typed."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from persona.core.chat import Person
from persona.core.lazy import lazy_pattern
from persona.core.text import HAN
from persona.speech.asides import without_directions, without_pictures


class Change(StrEnum):
    """The kinds of change that shaping makes, as a trace names them."""

    REASONING = "reasoning"
    NAME_PREFIX = "name_prefix"
    OTHER_SPEAKER = "other_speaker"
    PROMPT_LABEL = "prompt_label"
    PICTURE = "picture"
    STAGE_DIRECTION = "stage_direction"
    MARKDOWN = "markdown"
    PERIOD = "period"
    JOINED = "joined"
    CUT_OFF = "cut_off"


@dataclass(frozen=True)
class Stage:
    """What the prompt showed the model, and so what the model may imitate."""

    own_names: Collection[str] = ()
    people: Mapping[str, Person] = field(default_factory=dict)
    """Everyone else, by label."""
    headings: Collection[str] = ()
    can_mention: bool = False
    is_narrated: bool = False
    """Stage directions are all that this character has, so they stay."""


_OWN_ROLES = ("assistant", "ai", "bot", "助手")
_OTHER_ROLES = ("user", "human", "用户", "对方")
_SPEAKER = lazy_pattern(
    r"[\[【<*\s]*+(?P<label>[^:：\[\]【】<>*]{1,40}?)[\]】>*\s]{0,5}(?:[（(][^（()）]{0,60}[）)])?"
    r"(?:说|說)?[*\s]{0,5}(?:[:：](?!//)|(?<=[\]】]))(?:\*\*(?![^*]{1,60}\*\*))?\s*"
)
_HEADING = lazy_pattern(r"【([^【】]{1,20})】")
_TRANSCRIPT_MARKS = lazy_pattern(
    r"【过了[^【】]{1,12}】|^[（(\[]回复[^「」（()）\[\]]{0,40}(?:「[^「」]*」)?[）)\]][:：]?"
    r"|^\[(?:\d{4}-\d\d-\d\d )?\d\d?:\d\d(?::\d\d)?\]"
)

_WORDS = rf"(?=[{HAN}A-Za-z0-9「“《（\ufdd0])"
_MARKDOWN = (
    (lazy_pattern(r"^(?:\*{3,}+|_{3,}+|(?=.*---)[-:|\s]++)$"), ""),
    # `- -` and `> <` are faces, and `#话题` is a hashtag.
    (
        lazy_pattern(
            rf"^(?:#{{1,6}}\s+|#{{2,6}}|>+\s+|[-*+•]\s+(?:\[[ xX]\]\s+)?)+(?:{_WORDS}|(?=\*\*))"
        ),
        "",
    ),
    (lazy_pattern(r"!\[[^\[\]]*\]\([^()]*\)"), ""),
    (lazy_pattern(r"\[([^\[\]]+)\]\((\ufdd0\d+\ufdd1)\)"), r"\1 \2"),
    # Not between letters or digits, where stars multiply and raise to a power.
    (lazy_pattern(rf"(?<![A-Za-z0-9*])(\*{{2,3}}){_WORDS}([^*]+)\1(?!\*)"), r"\2"),
    # After a word, ~~ draws out its sound and __ is a blank to fill.
    (lazy_pattern(rf"(\*\*|(?<![\w~])(?:__|~~))(?=[{HAN}])([^*_~]+)\1"), r"\2"),
)
# Not with a word touching on both sides, as in 长*宽*高.
_EMPHASIS = lazy_pattern(
    r"(?<![A-Za-z0-9*(（])(?!(?<=\w)\*[^*]++\*\w)"
    rf"\*(?=[{HAN}A-Za-z])([^*]++)(?<=\w)\*(?![A-Za-z0-9*])"
)

# Inline code and links are swapped for a number between non-characters while a line is cleaned.
_VERBATIM = lazy_pattern(r"`[^`]+`|https?://(?:[!#-'+-;=?-Z\\^-z|~]|\([!-'*-~]*\)|\*(?=\w))+")
_HIDDEN = lazy_pattern(r"\ufdd0(\d+)\ufdd1")


class Cleaner:
    def __init__(self, stage: Stage, *, keep_directions: bool) -> None:
        self.changes: set[Change] = set()
        self._keep_directions = keep_directions or stage.is_narrated
        self._headings = stage.headings
        self._own = {name.casefold() for name in (*stage.own_names, *_OWN_ROLES)}
        names = (person.name for person in stage.people.values())
        self._others = {name.casefold() for name in (*stage.people, *names, *_OTHER_ROLES)}

    def is_for_another(self, line: str) -> bool:
        """The line is written under someone else's name."""
        label = _SPEAKER.match(_TRANSCRIPT_MARKS.sub("", line))
        if not label or not label[0].rstrip("* ").endswith((":", "：")) or _is_a_time(label):
            return False
        name = label["label"].casefold()
        # 阿青说：… reports what was said, which is the character's own line.
        return name in self._others and name not in self._own and "说" not in label[0][len(name) :]

    def clean(self, line: str) -> str:
        verbatim: list[str] = []

        def hide(match: re.Match[str]) -> str:
            verbatim.append(match[0])
            return f"\ufdd0{len(verbatim) - 1}\ufdd1"

        line = _VERBATIM.sub(hide, line)
        for _ in range(2):  # each of these can stand in front of the others
            line = self._apply(Change.NAME_PREFIX, self._without_own_name, line)
            line = self._apply(Change.PROMPT_LABEL, self._without_labels, line)
            line = self._apply(Change.MARKDOWN, _without_markdown, line)
        line = self._apply(Change.PICTURE, without_pictures, line)
        if not self._keep_directions:
            line = self._apply(Change.STAGE_DIRECTION, without_directions, line)
            line = self._apply(Change.MARKDOWN, lambda text: _EMPHASIS.sub(r"\1", text), line)
        return _HIDDEN.sub(lambda match: verbatim[int(match[1])], line)

    def _apply(self, change: Change, step: Callable[[str], str], line: str) -> str:
        cleaned = step(line).strip()
        if cleaned != line:
            self.changes.add(change)
        return cleaned

    def _without_own_name(self, line: str) -> str:
        start = 0
        while (label := _SPEAKER.match(line, start)) and label["label"].casefold() in self._own:
            start = label.end()
        return line[start:]

    def _without_labels(self, line: str) -> str:
        """What follows one of the prompt's headings is the prompt's text."""
        for heading in _HEADING.finditer(line):
            if heading[1] in self._headings:
                speech = line[: heading.start()]
                line = speech if any(map(str.isalnum, speech)) else ""
                break
        return _TRANSCRIPT_MARKS.sub("", line)


def _is_a_time(label: re.Match[str]) -> bool:
    return label["label"].isdigit() and label.string[label.end() :][:1].isdigit()


def _without_markdown(line: str) -> str:
    for pattern, replacement in _MARKDOWN:
        line = pattern.sub(replacement, line)
    return line
