"""羞耻度: how easily the character is embarrassed, and what it does when it is."""

from persona.mind.modesty.faculty import Blush, Modesty
from persona.mind.modesty.trait import trait_of

__all__ = ["Blush", "Modesty", "trait_of"]
