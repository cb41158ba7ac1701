"""Inclusion groups: of the entries that share one, a single one survives."""

from collections.abc import Callable, Sequence
from random import Random

from persona.character.lore.library import Ranked
from persona.character.lore.verdicts import Candidate, Why


class Groups:
    """The contests of one turn."""

    def __init__(self, rng: Random, score: Callable[[Ranked], int]) -> None:
        self._rng = rng
        self._score = score
        self._won: set[str] = set()

    def losers(self, candidates: Sequence[Candidate]) -> set[Ranked]:
        """`candidates` are those of one pass, in rank order."""
        groups: dict[str, list[Ranked]] = {}
        for candidate in candidates:
            for name in candidate.ranked.entry.groups:
                groups.setdefault(name, []).append(candidate.ranked)
        sticky = {each.ranked for each in candidates if each.why is Why.STICKY}
        losers: set[Ranked] = set()
        for name in sorted(groups, key=lambda name: sticky.isdisjoint(groups[name])):
            members = [each for each in groups[name] if each not in losers]
            staying = sticky.intersection(members)
            if members and not staying and name not in self._won:
                staying = {self._winner(members)}
            losers.update(each for each in members if each not in staying)
        self._won.update(name for name in groups if not losers.issuperset(groups[name]))
        return losers

    def _winner(self, members: list[Ranked]) -> Ranked:
        if any(each.entry.group_scoring for each in members):
            scores = {each: self._score(each) for each in members}
            best = max(scores.values())
            members = [m for m in members if scores[m] == best or not m.entry.group_scoring]
        if overriding := [each for each in members if each.entry.group_override]:
            return overriding[0]
        weights = [each.entry.group_weight for each in members]
        return self._rng.choices(members, weights)[0] if any(weights) else members[0]
