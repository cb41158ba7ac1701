"""Lengths of time."""

import re
from datetime import timedelta

from persona.core.folding import fold
from persona.mind.when.spelling import LONGEST_TIME, with_digits

LONGEST_WAIT = timedelta(days=366)

_UNITS = (
    ("星期|礼拜|周|weeks?|w", 7 * 86400),
    ("天|日|days?|d", 86400),
    ("小时|钟头|时|hours?|hrs?|h", 3600),
    ("刻钟|刻", 900),
    ("分钟|分|minutes?|mins?|m", 60),
    ("秒钟|秒|seconds?|secs?|s", 1),
)
_NUMBER = r"\d+(?:\.\d+)?"
_TERM = re.compile(
    rf"[又零]?(?P<count>{_NUMBER})?个?(?P<half>半)?个?"
    rf"(?P<unit>{'|'.join(names for names, _ in _UNITS)})(?P<and_half>半(?!个?[小钟分]))?"
)


def read_duration(text: str) -> timedelta | None:
    """A length above zero and up to a year. A bare number is minutes."""
    if len(text) > LONGEST_TIME:
        return None
    text = with_digits(fold(text).strip())
    if re.search(r"\d\s+\d", text):
        return None
    text = "".join(text.split())
    if re.fullmatch(rf"(?:{_NUMBER}(?:个?小时|h))?{_NUMBER}", text):
        text += "分"
    seconds, position = 0.0, 0
    while position < len(text):
        term = _TERM.match(text, position)
        if not term or not (term["count"] or term["half"]):
            return None
        count = float(term["count"] or 0) + (0.5 if term["half"] or term["and_half"] else 0)
        seconds += count * next(size for names, size in _UNITS if re.fullmatch(names, term["unit"]))
        position = term.end()
    return timedelta(seconds=seconds) if 1 <= seconds <= LONGEST_WAIT.total_seconds() else None
