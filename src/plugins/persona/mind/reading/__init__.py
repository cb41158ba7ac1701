"""Reading how the other person feels, from their words alone."""

from persona.mind.reading.faculty import Empathy
from persona.mind.reading.reader import family_of, read

__all__ = ["Empathy", "family_of", "read"]
