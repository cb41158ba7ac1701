"""Which entries fire in a turn: keys, then groups, probability and budget, pass after pass."""

from collections.abc import Iterator, Sequence

from persona.character.lore.groups import Groups
from persona.character.lore.keys import Key, Text
from persona.character.lore.library import Library, Ranked
from persona.character.lore.model import Entry, Logic
from persona.character.lore.scan import Scan
from persona.character.lore.situation import Situation
from persona.character.lore.timers import Timers
from persona.character.lore.verdicts import Candidate, Fired, Why
from persona.core.settings import LoreSettings
from persona.llm.exchange import estimate_tokens

MAX_PASSES = 50


class Activation:
    """Making one runs it."""

    def __init__(
        self, library: Library, situation: Situation, timers: Timers, settings: LoreSettings
    ) -> None:
        self.library = library
        self.situation = situation
        self.timers = timers
        self.fired: list[Fired] = []
        self.is_over_budget = False
        deepest = max(settings.scan_depth, library.deepest_scan)
        self._scan = Scan(situation.lines(deepest), settings.scan_depth, situation.portrait)
        self._groups = Groups(situation.rng, self._score)
        self._tokens_left = settings.budget
        self._reasons: dict[int, Why] = {}
        self._settled: set[int] = set()
        self._waiting = library.mentioned_in(self._scan.messages(deepest)) | library.unindexed
        started = (library.timed[name] for name in timers.fired_at if name in library.timed)
        self._waiting.update(each.rank for each in started if timers.is_running(each))
        self._run()

    def missed(self) -> Iterator[tuple[Entry, Why]]:
        """Every entry that is not in the prompt, with the reason."""
        placed = {each.ranked.rank for each in self.fired if each.is_placed}
        for ranked in self.library.ranked:
            if ranked.rank not in placed:
                why = self._reasons.get(ranked.rank, Why.NO_KEY)
                yield ranked.entry, why if ranked.entry.enabled else Why.DISABLED

    def _run(self) -> None:
        levels = list(self.library.recursion_levels) or [1]
        for number in range(MAX_PASSES):
            contents = self._admit(self._candidates(levels[0] if number else 0))
            if self.is_over_budget or (not contents and len(levels) == 1):
                return
            if not contents:
                del levels[0]
            self._scan.add(contents)
            self._waiting |= self.library.mentioned_in("\n".join(contents)) - self._settled

    def _candidates(self, level: int) -> list[Candidate]:
        """`level` is the recursion level that is open, or 0 in the first pass."""
        found = []
        for rank in sorted(self._waiting):
            verdict = self._judge(self.library.ranked[rank], level)
            if isinstance(verdict, Candidate):
                found.append(verdict)
                self._waiting.remove(rank)
                self._settled.add(rank)
            elif verdict is Why.EXCLUDES_RECURSION:
                self._waiting.remove(rank)
                self._settled.add(rank)
                if rank not in self.library.unindexed:
                    self._reasons.setdefault(rank, verdict)
            else:
                self._reasons[rank] = verdict
        return sorted(found, key=lambda candidate: candidate.why is not Why.STICKY)

    def _judge(self, ranked: Ranked, level: int) -> Candidate | Why:
        entry = ranked.entry
        if entry.is_blocked:
            return Why.DISABLED
        if (entry.characters or entry.triggers) and self._is_filtered_out(entry):
            return Why.FILTERED
        if self.timers.length < entry.delay:
            return Why.DELAYED
        if ranked.timer and self.timers.is_running(ranked):
            return Candidate(ranked, Why.STICKY) if self.timers.is_sticky(ranked) else Why.COOLING
        if entry.recursion_level > level:
            return Why.AWAITS_RECURSION
        if level and entry.exclude_recursion:
            return Why.EXCLUDES_RECURSION
        if entry.needs_no_key:
            return Candidate(ranked, Why.CONSTANT)
        return self._match(ranked, Why.RECURSION if level else Why.KEY)

    def _is_filtered_out(self, entry: Entry) -> bool:
        if entry.triggers and "normal" not in entry.triggers:
            return True
        names = {name.casefold() for name in self.situation.portrait.names}
        is_listed = any(name.casefold().removesuffix(".png") in names for name in entry.characters)
        return bool(entry.characters) and is_listed == entry.excludes_characters

    def _match(self, ranked: Ranked, why: Why) -> Candidate | Why:
        entry, matcher = ranked.entry, self.situation.matcher
        if (text := self._scan.text_for(entry)) is None:
            return Why.NO_KEY
        for key in ranked.keys:
            if matcher.finds(key, entry, text):
                break
        else:
            if any(map(matcher.is_held_back, ranked.keys)):
                return Why.TIMED_OUT
            is_near = any(key.written.lower() in text.lowered for key in ranked.keys)
            return Why.NOT_WHOLE if is_near else Why.NO_KEY
        if ranked.secondary_keys:
            hits = self._hits(ranked.secondary_keys, entry, text)
            if not _satisfies(entry.logic, hits, len(ranked.secondary_keys)):
                return Why.SECONDARY
        return Candidate(ranked, why, key.written)

    def _hits(self, keys: Sequence[Key], entry: Entry, text: Text) -> int:
        return sum(self.situation.matcher.finds(key, entry, text) for key in keys)

    def _score(self, ranked: Ranked) -> int:
        entry = ranked.entry
        if not ranked.keys or (text := self._scan.text_for(entry)) is None:
            return 0
        secondary = self._hits(ranked.secondary_keys, entry, text)
        has_all = entry.logic == Logic.AND_ALL and secondary == len(ranked.secondary_keys)
        bonus = secondary if entry.logic == Logic.AND_ANY or has_all else 0
        return self._hits(ranked.keys, entry, text) + bonus

    def _admit(self, candidates: Sequence[Candidate]) -> list[str]:
        """Returns what the next pass scans as well."""
        losers, contents = self._groups.losers(candidates), []
        hidden_keys = self.situation.macros.hidden_keys
        for candidate in candidates:
            hidden_keys.clear()
            outcome = Why.GROUP if candidate.ranked in losers else self._fire(candidate)
            if isinstance(outcome, Why):
                self._reasons[candidate.ranked.rank] = outcome
                continue
            self.fired.append(outcome)
            if not outcome.is_placed:
                self._reasons[candidate.ranked.rank] = Why.NO_PLACE
            if not candidate.ranked.entry.prevent_recursion:
                contents += [outcome.text, *hidden_keys]
        return contents

    def _fire(self, candidate: Candidate) -> Fired | Why:
        entry = candidate.ranked.entry
        if self.is_over_budget and not entry.ignore_budget:
            return Why.BUDGET
        is_rolled = entry.probability < 100 and candidate.why is not Why.STICKY
        if is_rolled and self.situation.rng.random() * 100 >= entry.probability:
            return Why.PROBABILITY
        text = self.situation.expand(entry.content).strip()
        tokens = estimate_tokens(text)
        if not entry.ignore_budget:
            self._tokens_left -= tokens
            if self._tokens_left <= 0:
                self.is_over_budget = True
                return Why.BUDGET
        return Fired(*candidate, text, tokens)


def _satisfies(logic: int, hits: int, keys: int) -> bool:
    if logic == Logic.NOT_ALL:
        return hits < keys
    if logic == Logic.NOT_ANY:
        return hits == 0
    return hits == keys if logic == Logic.AND_ALL else hits > 0
