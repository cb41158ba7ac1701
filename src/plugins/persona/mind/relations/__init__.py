"""Who each person is to the character, in one chat."""

from persona.mind.relations.faculty import Rapport, Relations
from persona.mind.relations.relation import LONGEST_ADDRESS, Bond, Relation
from persona.mind.relations.tone import tone_of

__all__ = ["LONGEST_ADDRESS", "Bond", "Rapport", "Relation", "Relations", "tone_of"]
