"""One entry's JSON, read under any spelling that SillyTavern, Chub or the card specs give it."""

import math
from collections.abc import Mapping
from functools import lru_cache

_SWITCHES = {"true": True, "1": True, "false": False, "0": False}
_LARGEST = 1e12


@lru_cache(maxsize=512)
def _plain(name: str) -> str:
    return name.replace("_", "").lower()


class Fields:
    """Names are asked for in lower case without underscores. Null and "" mean the default."""

    def __init__(self, *layers: Mapping[str, object]) -> None:
        """A later layer beats an earlier one."""
        self.values = {
            _plain(name): value
            for layer in layers
            for name, value in layer.items()
            if value is not None and value != ""
        }
        self.unreadable: list[str] = []

    def text(self, *names: str) -> str:
        for name in names:
            value = self.values.get(name)
            if isinstance(value, str | int | float):
                return _as_text(value).replace("\r\n", "\n")
            if value is not None:
                self.unreadable.append(name)
        return ""

    def words(self, *names: str) -> tuple[str, ...]:
        """A list, or the comma-separated line that the editors show."""
        for name in names:
            if not (value := self.values.get(name)):
                continue
            if isinstance(value, str):
                value = [value] if value.startswith("/") else value.replace("，", ",").split(",")
            items = value if isinstance(value, list) else [value]
            if any(isinstance(item, dict | list) for item in items):
                self.unreadable.append(name)
            words = (
                _as_text(each).strip() for each in items if isinstance(each, str | int | float)
            )
            return tuple(filter(None, words))
        return ()

    def switch(self, name: str, default: bool = False) -> bool:
        value = self.values.get(name, default)
        if isinstance(value, int | float):
            return bool(value)
        if (known := _SWITCHES.get(str(value).strip().lower())) is None:
            self.unreadable.append(name)
        return default if known is None else known

    def number(self, name: str, default: float) -> float:
        if (value := self.values.get(name)) is None:
            return default
        if (number := as_number(value)) is None:
            self.unreadable.append(name)
        return default if number is None else number

    def count(self, name: str, default: int = 0) -> int:
        return max(int(self.number(name, default)), 0)


def _as_text(value: str | float) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_number(value: object) -> float | None:
    if isinstance(value, str):
        try:
            value = float(_SWITCHES.get(value.strip().lower(), value))
        except ValueError:
            return None
    if not isinstance(value, int | float) or abs(value) == math.inf or value != value:
        return None
    number = max(min(value, _LARGEST), -_LARGEST)
    return int(number) if number == int(number) else number
