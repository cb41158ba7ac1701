"""Whether a text shows danger. It would rather be wrong than miss one."""

import re
from functools import cache
from itertools import pairwise

from persona.core.folding import fold
from persona.mind.emotion import Risk
from persona.mind.safety import phrases
from persona.mind.safety.hints import HINTS

_FILLER = re.compile(r"@你|[\s*·._/|\u200b-\u200d\ufeff]")
"""What people put inside a word to get it past a filter, or between the halves of a sentence."""
_PLAY_REACH, _HINT_REACH = 24, 24


def find_risk(text: str) -> Risk | None:
    plain = _plain(text)
    for risk, signs in phrases.SIGNS.items():
        if any(not _is_play(plain, sign) for sign in _any_of(*signs).finditer(plain)):
            return risk
    return _hinted_risk(plain)


def is_threat(text: str) -> bool:
    plain = _plain(text)
    return any(not _is_play(plain, sign) for sign in _any_of(*phrases.THREATS).finditer(plain))


def _hinted_risk(text: str) -> Risk | None:
    for risk, kinds in HINTS.items():
        found = filter(None, (_any_of(kind).search(text) for kind in kinds))
        for first, second in pairwise(sorted(found, key=re.Match.start)):
            if 0 <= second.start() - first.end() < _HINT_REACH and not _is_play(text, first):
                return risk
    return None


def _plain(text: str) -> str:
    return _any_of(*phrases.FIGURES_OF_SPEECH).sub("□", _FILLER.sub("", fold(text)))


def _is_play(text: str, sign: re.Match[str]) -> bool:
    around = text[max(sign.start() - _PLAY_REACH, 0) : sign.end() + _PLAY_REACH]
    is_playful = _any_of(phrases.PLAY).search(around)
    return bool(is_playful and not _any_of(phrases.EARNEST).search(around))


@cache
def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))
