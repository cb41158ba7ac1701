"""A place for what the character thinks and does not say, so that it stays out of the reply."""

from types import MappingProxyType

from persona.core.turn import Faculty


class Thoughts(Faculty):
    markers = MappingProxyType({"心想": "[[心想:…]] 没说出口的念头，偶尔才有"})
