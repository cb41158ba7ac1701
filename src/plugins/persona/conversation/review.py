"""Whether a draft may go out, judged together with what has gone out already."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from persona.core.outlet import Bubble
from persona.core.settings import SpeechSettings
from persona.core.turn import Turn
from persona.speech.claims import unsourced_past
from persona.speech.lint import BANNED_WORD, Finding, Linter, advice_for
from persona.speech.repeats import Exchange, find_repeat

_EXCHANGES_REMEMBERED = 8


def build_linter(speech: SpeechSettings) -> Linter:
    return Linter(
        extra_phrases=speech.extra_phrases,
        exempt_phrases=speech.exempt_phrases,
        banned_words=speech.banned_words,
        strict_length=speech.strict_length,
    )


class Review:
    def __init__(self, linter: Linter, exempt: Sequence[str], turn: Turn) -> None:
        self._turn = turn
        self._exempt = exempt
        self._linter = linter
        self._locale = turn.portrait.locale
        self._max_sentences = turn.max_sentences or 3
        self._asked = turn.text
        self._earlier = _exchanges(turn)[-_EXCHANGES_REMEMBERED:]

    def findings(self, bubbles: Sequence[Bubble]) -> list[Finding]:
        text = "\n".join(bubble.text for bubble in bubbles)
        found = self._linter.check(text, locale=self._locale, max_sentences=self._max_sentences)
        for catchphrase in self._exempt:
            text = text.replace(catchphrase, "")
        repeat = find_repeat(text, self._asked, self._earlier)
        return [*found, *filter(None, [repeat, unsourced_past(text, _sources(self._turn))])]

    def blocks(self, bubbles: Sequence[Bubble]) -> list[Finding]:
        return [finding for finding in self.findings(bubbles) if finding.level == "block"]

    def passing(self, sent: Sequence[Bubble], draft: Sequence[Bubble]) -> list[Bubble]:
        """The draft without the bubbles that are blocked."""
        kept: list[Bubble] = []
        for bubble in draft:
            if not self.blocks([*sent, *kept, bubble]):
                kept.append(bubble)
        return kept

    def sendable(self, draft: Sequence[Bubble]) -> list[Bubble]:
        """The draft without the words that are never sent, whatever else is wrong with it."""
        kept: list[Bubble] = []
        for bubble in draft:
            if all(finding.code != BANNED_WORD for finding in self.blocks([*kept, bubble])):
                kept.append(bubble)
        return kept


def explain(blocks: Sequence[Finding]) -> list[str]:
    """One sentence for each kind of fault, with the first words that showed it."""
    first_of_kind = {finding.code: finding for finding in reversed(blocks)}
    return [
        (f"「{finding.phrase}」，" if finding.phrase else "") + advice_for(code)
        for code, finding in reversed(first_of_kind.items())
    ]


def _sources(turn: Turn) -> Iterator[str]:
    yield from (*turn.portrait.identity, *turn.portrait.background)
    yield from (message.text for message in turn.history if message.own)
    for brief in turn.briefs:
        yield from (*brief.notes, brief.recap, *(passage.text for passage in brief.passages))


def _exchanges(turn: Turn) -> list[Exchange]:
    exchanges, asked = [], ""
    for own, group in groupby(turn.history, key=lambda message: message.own):
        if own:
            words = (message.text for message in group if not message.text.startswith("[["))
            exchanges.append(Exchange(asked, "\n".join(words)))
        else:
            asked = "\n".join(message.text for message in group if message.addressed)
    return exchanges
