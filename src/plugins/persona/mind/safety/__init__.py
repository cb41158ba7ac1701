"""Signs that someone is in danger, and what is then said whatever the model does."""

from persona.mind.safety.faculty import Safety
from persona.mind.safety.helplines import helplines
from persona.mind.safety.signs import find_risk, is_threat

__all__ = ["Safety", "find_risk", "helplines", "is_threat"]
