"""How long a person would take to read a message and type an answer."""

from random import Random

from persona.core.clock import Clock
from persona.core.text import visible_length

_READING_SECONDS = 0.8
_CHARACTERS_A_SECOND = 10
_JITTER = 0.3
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.4, 5.0


class Typist:
    """Paces one reply. Time that has passed anyway, waiting for the model, counts as typing."""

    def __init__(self, pace: float, clock: Clock, rng: Random, heard_at: float) -> None:
        self._pace = pace
        self._clock = clock
        self._rng = rng
        self._since = heard_at
        self._reading = _READING_SECONDS

    async def type(self, text: str) -> None:
        seconds = self._reading + visible_length(text) / _CHARACTERS_A_SECOND
        seconds *= self._rng.uniform(1 - _JITTER, 1 + _JITTER)
        seconds = min(max(seconds, _SHORTEST_SECONDS), _LONGEST_SECONDS) * self._pace
        if (left := self._since + seconds - self._clock.monotonic()) > 0:
            await self._clock.sleep(left)

    def sent(self) -> None:
        self._since = self._clock.monotonic()
        self._reading = 0
