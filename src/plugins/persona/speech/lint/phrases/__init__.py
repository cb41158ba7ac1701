"""Stock phrases, by kind of talk. `kind` explains how the rules are written."""

from persona.speech.lint.phrases.search import stock_phrases

__all__ = ["stock_phrases"]
