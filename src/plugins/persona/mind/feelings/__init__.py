"""The character's own, simulated, emotions in each chat."""

from persona.mind.feelings.faculty import Feelings, Mood
from persona.mind.feelings.heart import Heart
from persona.mind.feelings.nature import AT_REST, NATURES, SHOWS_AT, Levels

__all__ = ["AT_REST", "NATURES", "SHOWS_AT", "Feelings", "Heart", "Levels", "Mood"]
