"""Five leanings that drift with how its days go. They tune its tone and rewrite no file."""

from typing import Annotated

from pydantic import AfterValidator

from persona.mind.bounds import clamp
from persona.mind.growth.days import Day
from persona.store.states import State

LOWEST, MIDDLE, HIGHEST = 20, 50, 80
LARGEST_DRIFT = 0.5
NAMES = {
    "warmth": "温暖",
    "playfulness": "俏皮",
    "curiosity": "好奇",
    "initiative": "主动",
    "steadiness": "沉稳",
}

_PULL = 0.02
_SHOWS_AT = 10
_NOTES = {  # low, high
    "warmth": ("口气比平时淡一点。", "口气比平时软一点。"),
    "playfulness": ("少抖机灵。", "有梗可以顺手接。"),
    "curiosity": ("少追问。", "好奇就问一句细节。"),
    "initiative": ("顺着对方的话说就好。", "可以自己带个话头。"),
    "steadiness": ("反应可以大一点。", "遇事不一惊一乍。"),
}

_Leaning = Annotated[float, AfterValidator(lambda value: round(clamp(value, LOWEST, HIGHEST), 2))]


class Leanings(State):
    """Kept apart from the ledger, because every turn reads them."""

    key = "leanings"

    warmth: _Leaning = MIDDLE
    playfulness: _Leaning = MIDDLE
    curiosity: _Leaning = MIDDLE
    initiative: _Leaning = MIDDLE
    steadiness: _Leaning = MIDDLE

    def after(self, day: Day) -> "Leanings":
        aims = {name: MIDDLE + (HIGHEST - MIDDLE) * pull for name, pull in _pulls(day).items()}
        return Leanings(
            **{
                name: value + clamp(_PULL * (aims[name] - value), -LARGEST_DRIFT, LARGEST_DRIFT)
                for name, value in self
            }
        )

    @property
    def note(self) -> str:
        """Only the most marked one, and only once it is marked."""
        name, value = max(self, key=lambda leaning: abs(leaning[1] - MIDDLE))
        return _NOTES[name][bool(value > MIDDLE)] if abs(value - MIDDLE) >= _SHOWS_AT else ""

    @property
    def patience(self) -> float:
        """What a silence that it tolerates is multiplied by: 1.3 down to 0.7."""
        return 1 - (self.initiative - MIDDLE) / 100


def _pulls(day: Day) -> dict[str, float]:
    """Where a life of such days would lead, each from -1 to 1."""
    company = day.replies / (day.replies + 10)
    cheer = (day.pleasant - day.painful) / (day.pleasant + day.painful + 40)
    upset = day.painful / (day.painful + 40)
    memory = (day.notes + day.recalls) / (day.notes + day.recalls + 4)
    is_ignored = day.openings > 0 and day.replies == 0
    return {
        "warmth": 0.6 * company + 0.4 * cheer,
        "playfulness": 0.7 * cheer + 0.3 * day.stickers / (day.stickers + 2),
        "curiosity": 0.8 * memory + 0.2 * company - 0.2 * upset,
        "initiative": -1 if is_ignored else 0.6 * company - 0.5 * upset,
        "steadiness": 0.5 * company - upset,
    }
