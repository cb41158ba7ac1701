"""The speech lint: mechanical checks for talk that no friend in a chat would type."""

from persona.speech.lint.findings import BANNED_WORD, Finding, advice_for
from persona.speech.lint.linter import Linter

__all__ = ["BANNED_WORD", "Finding", "Linter", "advice_for"]
