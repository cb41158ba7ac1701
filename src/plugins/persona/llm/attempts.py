"""Which model to try next, how soon, and when to give up."""

from collections.abc import Sequence
from random import Random

from persona.core.clock import Clock
from persona.llm.errors import Fault, ModelError
from persona.llm.model import Model

_TRIES = {
    Fault.RATE_LIMITED: 3,
    Fault.UNAVAILABLE: 3,
    Fault.UNREACHABLE: 2,
    Fault.GARBLED: 2,
    Fault.EMPTY: 2,
}
"""Calls that one model gets in a turn. Any other fault would only come again."""

_OUTAGES = (Fault.RATE_LIMITED, Fault.UNAVAILABLE, Fault.UNREACHABLE, Fault.TIMEOUT)
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_WITH_A_FALLBACK = 5
_REST_SECONDS, _LONGEST_REST_SECONDS = 30, 3600


class Attempts:
    """One turn's way through the models, under one deadline."""

    def __init__(self, models: Sequence[Model], seconds: float, clock: Clock, rng: Random) -> None:
        now = clock.monotonic()
        self._models = sorted(models, key=lambda model: model.resting_until > now)
        self._deadline = now + seconds
        self._clock = clock
        self._rng = rng
        self._failures = 0

    @property
    def model(self) -> Model:
        return self._models[0]

    @property
    def seconds(self) -> float:
        """How long the next call may take. A model that hangs leaves time for its fallback."""
        left = self._deadline - self._clock.monotonic()
        return left / 2 if len(self._models) > 1 else left

    def postpone(self, seconds: float) -> None:
        """Time spent in the queue for a call is not the model's."""
        self._deadline += seconds

    async def recover(self, error: ModelError) -> bool:
        """Get ready for another call, after any wait that is due. False if none is left."""
        if error.fault is Fault.REJECTED and self.model.adapt_to(error):
            return True
        self._failures += 1
        if (
            self._failures < _TRIES.get(error.fault, 1)
            and (wait := self._wait(error)) < self._patience()
        ):
            await self._clock.sleep(wait)
            return True
        if error.fault in _OUTAGES:
            rest = min(max(_REST_SECONDS, error.retry_after or 0), _LONGEST_REST_SECONDS)
            self.model.resting_until = self._clock.monotonic() + rest
        if len(self._models) == 1 or self.seconds <= 0:
            return False
        del self._models[0]
        self._failures = 0
        return True

    def _patience(self) -> float:
        """Nobody is kept waiting long for one model while another is free."""
        if len(self._models) > 1:
            return min(self.seconds, _LONGEST_WAIT_WITH_A_FALLBACK)
        return self.seconds

    def _wait(self, error: ModelError) -> float:
        if error.fault is Fault.EMPTY:
            return 0
        if error.retry_after is not None:
            return error.retry_after
        return _FIRST_WAIT_SECONDS * 2.0 ** (self._failures - 1) * self._rng.uniform(0.8, 1.2)
