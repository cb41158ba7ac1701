"""The `[proactive]` table of character.toml: one character's own limits on speaking first."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from persona.core.settings import Span

Occasion = Literal["问候", "节日", "纪念日", "天气", "关心", "冷场"]
_Count = Annotated[int, Field(ge=0, le=3650)]


class Proactive(BaseModel):
    """It only narrows what the settings and a chat allow. None leaves that as it is."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    enabled: bool = True
    occasions: tuple[Occasion, ...] | None = None
    daily_cap: _Count | None = None
    weekly_cap: _Count | None = None
    quiet_hours: Span | None = None
    check_in_days: _Count = 0
    """The least silence before a check-in."""
    holidays: tuple[str, ...] | None = None
    anniversaries: tuple[tuple[str, str], ...] = ()
    """Each is a date and what it is the day of."""
    city: str = ""
