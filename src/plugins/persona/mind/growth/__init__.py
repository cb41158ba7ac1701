"""How the character changes over months. All of it is counts, and none of it is about anyone."""

from persona.mind.growth.anchor import Anchor, Continuity
from persona.mind.growth.faculty import Growth
from persona.mind.growth.leanings import Leanings
from persona.mind.growth.record import Record
from persona.mind.growth.snapshot import Snapshot

__all__ = ["Anchor", "Continuity", "Growth", "Leanings", "Record", "Snapshot"]
