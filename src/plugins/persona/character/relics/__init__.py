"""Relics: folders that describe a real person, pet, place or team."""

from persona.character.relics.convert import convert_relic, looks_like_relic

__all__ = ["convert_relic", "looks_like_relic"]
