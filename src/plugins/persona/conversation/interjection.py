"""Whether a line that was not for the character is worth asking the model about."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from random import Random

from persona.conversation.standing import Standing
from persona.core.chat import Message
from persona.core.settings import Settings
from persona.core.text import HAN, is_question
from persona.core.trace import Reason
from persona.core.turn import Portrait

_THRESHOLD = 0.6
_MAX_SHARE = 0.06
"""Of the recent talk. One reply of a few bubbles on top of it still stays under a tenth."""
_MAX_DOUBLINGS = 4
_TO_ALL = re.compile("有人|有没有|大家|你们|各位|谁知道|谁会|求推荐|求助")
_RUN = re.compile(f"[{HAN}]+|[a-z][a-z0-9+#]{{2,}}")
_FUNCTION_WORDS = frozenset(
    "的了是在我你他她它们不也都就和跟与有没这那一个很太还又再被把给让会能要想说去来到上下里着过吗呢吧啊"
    "人时候什么多少大小好得地为因但可以对自己平常喜欢爱今天只总点些"
)


def weigh(
    message: Message,
    history: Sequence[Message],
    portrait: Portrait,
    standing: Standing,
    settings: Settings,
    rng: Random,
) -> Reason:
    """`Reason.INTERJECTED`, or what speaks against it."""
    local, initiative = message.at.astimezone(settings.zone), settings.initiative
    patience = 2 ** min(standing.ignored_interjections, _MAX_DOUBLINGS)
    gap = timedelta(minutes=initiative.interjection_gap_minutes * patience)
    if held_back := standing.interjections.holds_back(local, gap, initiative.interjections_a_day):
        return held_back
    share = sum(each.own for each in history) / max(len(history), 1)
    if share > _MAX_SHARE:
        return Reason.SAID_ENOUGH
    score = (
        0.3 * min(len(_terms(message.text) & _interests(portrait.background)), 2)
        + 0.35 * is_question(message.text)
        + 0.25 * bool(_TO_ALL.search(message.text))
        + _pace(history, message.at)
        + 0.15 * (local in settings.rhythm.lively_hours)
        - 2 * share
        + rng.uniform(0, 0.2)
    )
    return Reason.INTERJECTED if score >= _THRESHOLD else Reason.NOT_INTERESTED


def _pace(history: Sequence[Message], now: datetime) -> float:
    """A lively room has space for one more voice. A flood, or two people at it, has none."""
    recent = [each for each in history if now - each.at < timedelta(minutes=2)]
    speakers = len({each.speaker.number for each in recent})
    if len(recent) > 25 or (len(recent) >= 6 and speakers <= 2):
        return -0.3
    return 0.15 if speakers >= 3 else 0


def _terms(text: str) -> set[str]:
    """Pairs of characters, since chatter is not worth loading a dictionary for."""
    terms = set()
    for run in _RUN.findall(re.sub(r"\[[^\[\]]*\]", " ", text[:200].lower())):
        pairs = (run[start : start + 2] for start in range(len(run) - 1))
        terms |= {run} if run.isascii() else {p for p in pairs if _FUNCTION_WORDS.isdisjoint(p)}
    return terms


@lru_cache(maxsize=16)
def _interests(background: tuple[str, ...]) -> frozenset[str]:
    return frozenset(term for line in background for term in _terms(line))
