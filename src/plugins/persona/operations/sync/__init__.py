"""Keeping characters in git. docs/moving-house.md says what goes where."""

from persona.operations.sync.job import BackgroundSync
from persona.operations.sync.syncing import Sync
from persona.operations.sync.tracking import Conflict

__all__ = ["BackgroundSync", "Conflict", "Sync"]
