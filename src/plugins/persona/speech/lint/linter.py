"""Runs every check on a reply, with the operator's settings."""

from collections.abc import Iterator, Sequence

from persona.speech.lint import form
from persona.speech.lint.banned import BannedWords
from persona.speech.lint.draft import Draft
from persona.speech.lint.findings import Finding, Level, found
from persona.speech.lint.phrases import stock_phrases
from persona.speech.lint.regional import mainland_words
from persona.speech.lint.spelling import fold


class Linter:
    """The operator's phrases are literal text, matched in any case, width or script."""

    def __init__(
        self,
        *,
        extra_phrases: Sequence[str] = (),
        exempt_phrases: Sequence[str] = (),
        banned_words: Sequence[str] = (),
        strict_length: bool = False,
    ) -> None:
        self._extra = _folded(extra_phrases)
        self._exempt = _folded(exempt_phrases)
        self._banned = BannedWords(banned_words)
        self._length_level: Level = "block" if strict_length else "hint"

    def check(self, text: str, *, locale: str = "zh-CN", max_sentences: int = 3) -> list[Finding]:
        """The findings for a whole reply, one bubble a line, with blocks before hints.

        A built-in code appears at most once; each of the operator's words gets its own finding.
        """
        draft = Draft.of(text, self._exempt)
        findings = [
            *self._banned.check(text),
            *self._extra_phrases(draft),
            *stock_phrases(draft),
            *mainland_words(draft, locale),
            *form.devices(draft),
            *form.length(draft, max_sentences, self._length_level),
            *form.hints(draft),
        ]
        return sorted(findings, key=lambda finding: finding.level != "block")

    def _extra_phrases(self, draft: Draft) -> Iterator[Finding]:
        for phrase in self._extra:
            if (start := draft.own_words.find(phrase)) >= 0:
                yield found("EXTRA_PHRASE", draft.written[start : start + len(phrase)])


def _folded(phrases: Sequence[str]) -> list[str]:
    """Longest first, so that a phrase is exempted whole before any part of it is."""
    distinct = dict.fromkeys(fold(phrase.strip()) for phrase in phrases)
    return sorted(filter(None, distinct), key=len, reverse=True)
