"""Finds the stock phrases in a reply, and decides when weak ones add up to a block."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from itertools import count, islice
from typing import NamedTuple

from persona.speech.lint.draft import Draft
from persona.speech.lint.findings import Finding, found
from persona.speech.lint.phrases import counsel, essay, service
from persona.speech.lint.phrases.kind import Phrase, families

KINDS = (*service.KINDS, *counsel.KINDS, *essay.KINDS)

_CUE_REACH = 30
"""Characters on either side of a cue that count towards it, so length alone adds nothing up."""

_MOST_USES = 20
"""Of one weak phrase. It bounds the work on a reply that loops."""


class _Weight(IntEnum):
    """A block takes the weight of a tell: two cues, or one cue and two words."""

    WORD = 1
    CUE = 2
    TELL = 4


class _Rule(NamedTuple):
    code: str
    weight: _Weight
    family: int
    phrase: Phrase


class _Hit(NamedTuple):
    rule: _Rule
    match: re.Match[str]

    def distance_to(self, other: "_Hit") -> int:
        """Negative when the two share characters."""
        return max(self.match.start() - other.match.end(), other.match.start() - self.match.end())


def stock_phrases(draft: Draft) -> Iterator[Finding]:
    """One finding for each kind of talk, with the first words that showed it."""
    hits = _hits(draft.own_words.replace("您", "你"))
    weak = [hit for hit in hits if hit.rule.weight < _Weight.TELL]
    blocking = [hit for hit in hits if hit.rule.weight is _Weight.TELL]
    reported = {hit.rule.code for hit in blocking}
    for hit in weak:
        code = hit.rule.code
        if hit.rule.weight is _Weight.CUE and code not in reported and _is_backed(hit, weak):
            reported.add(code)
            blocking.append(hit)
    for code in dict.fromkeys(hit.rule.code for hit in blocking):
        first = next(hit for hit in blocking if hit.rule.code == code)
        yield found(code, draft.as_written(first.match))


def _hits(text: str) -> list[_Hit]:
    """The heaviest first, then in the order of the text."""
    rules, by_first_character = _rules()
    candidates = {at for character in set(text) for at in by_first_character.get(character, ())}
    hits: list[_Hit] = []
    for at in sorted(candidates):
        rule = rules[at]
        pattern = rule.phrase.pattern
        if first := pattern.search(text):
            uses = 1 if rule.weight is _Weight.TELL else _MOST_USES
            matches = islice(pattern.finditer(text, first.start()), uses)
            hits.extend(_Hit(rule, match) for match in matches)
    return sorted(hits, key=lambda hit: (-hit.rule.weight, hit.match.start()))


def _is_backed(cue: _Hit, weak: list[_Hit]) -> bool:
    """Whether there is enough close by, counting no family and no character twice."""
    counted = [cue]
    for hit in weak:
        if cue.distance_to(hit) <= _CUE_REACH and all(
            hit.rule.family != other.rule.family and hit.distance_to(other) >= 0
            for other in counted
        ):
            counted.append(hit)
            if sum(each.rule.weight for each in counted) >= _Weight.TELL:
                return True
    return False


@cache
def _rules() -> tuple[list[_Rule], dict[str, list[int]]]:
    """Every rule, and the positions in that list of the ones each character can open."""
    rules: list[_Rule] = []
    family_numbers = count()
    for kind in KINDS:
        tiers = {_Weight.TELL: kind.tells, _Weight.CUE: kind.cues, _Weight.WORD: kind.words}
        for weight, lines in tiers.items():
            for phrases, family in zip(families(lines), family_numbers, strict=False):
                rules.extend(_Rule(kind.code, weight, family, phrase) for phrase in phrases)
    by_first_character = defaultdict(list)
    for at, rule in enumerate(rules):
        for character in rule.phrase.first_characters:
            by_first_character[character].append(at)
    return rules, dict(by_first_character)
