"""The honesty that a reconstruction of someone real owes to the people who talk to it."""

from persona.mind.relic.faculty import Relic

__all__ = ["Relic"]
