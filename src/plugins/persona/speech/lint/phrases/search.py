"""Finds the stock phrases in a reply, and decides when cues add up to a block."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from persona.speech.lint.draft import Draft
from persona.speech.lint.findings import Finding, found
from persona.speech.lint.phrases import counsel, essay, service
from persona.speech.lint.phrases.kind import compile_phrases

KINDS = (*service.KINDS, *counsel.KINDS, *essay.KINDS)

_CUE_REACH = 30
"""Characters between two cues that still count together, so length alone adds nothing up."""

_MOST_USES_OF_A_CUE = 50  # Bounds the work on a reply that loops.


class _Rule(NamedTuple):
    code: str
    pattern: re.Pattern[str]


class _Hit(NamedTuple):
    rule: _Rule
    match: re.Match[str]


def stock_phrases(draft: Draft) -> Iterator[Finding]:
    text = draft.own_words.replace("您", "你")
    first_of_kind: dict[str, re.Match[str]] = {}
    for code, pattern in _tells():
        if code not in first_of_kind and (match := pattern.search(text)):
            first_of_kind[code] = match
    for hit in _cues_in_company(text):
        first_of_kind.setdefault(hit.rule.code, hit.match)
    for code, match in first_of_kind.items():
        yield found(code, draft.as_written(match))


def _cues_in_company(text: str) -> Iterator[_Hit]:
    """The cues that have a different cue close by, in other words than their own."""
    hits = [
        _Hit(rule, match)
        for rule in _cues()
        if rule.pattern.search(text)
        for match in islice(rule.pattern.finditer(text), _MOST_USES_OF_A_CUE)
    ]
    hits.sort(key=lambda hit: hit.match.start())
    for index, hit in enumerate(hits):
        for later in islice(hits, index + 1, None):
            gap = later.match.start() - hit.match.end()
            if gap > _CUE_REACH:
                break
            if gap >= 0 and later.rule is not hit.rule:
                yield from (hit, later)
                break


@cache
def _tells() -> list[_Rule]:
    return [_Rule(kind.code, each) for kind in KINDS for each in compile_phrases(kind.tells)]


@cache
def _cues() -> list[_Rule]:
    return [_Rule(kind.code, each) for kind in KINDS for each in compile_phrases(kind.cues)]
