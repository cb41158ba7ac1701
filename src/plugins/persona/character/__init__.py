"""Who is talking: the persona and style files, and advice on them."""

from persona.character.files import CharacterFiles
from persona.character.model import Character, Finding, Persona, Trait
from persona.character.persona_file import parse_persona
from persona.character.shipped import template
from persona.character.style_file import parse_style

__all__ = [
    "Character",
    "CharacterFiles",
    "Finding",
    "Persona",
    "Trait",
    "parse_persona",
    "parse_style",
    "template",
]
