"""Times as people say them: reading them, saying them, and noticing that one was agreed on."""

from persona.mind.when.durations import read_duration
from persona.mind.when.moments import describe, read_time
from persona.mind.when.promises import asks_for_reminder, promises_reminder

__all__ = ["asks_for_reminder", "describe", "promises_reminder", "read_duration", "read_time"]
