"""The pictures that a turn gets to see."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from itertools import combinations

from persona.core.turn import Turn
from persona.llm.errors import Fault
from persona.llm.exchange import Picture
from persona.llm.pictures import PictureFetcher

_MAX_PICTURES = 4
_JUST_BEFORE = timedelta(minutes=2)


class Sight:
    def __init__(self, pictures: Sequence[Picture] = ()) -> None:
        # A provider does not say which picture it refuses, so each is left out in turn.
        fewer = combinations(pictures, len(pictures) - 1) if len(pictures) > 1 else ()
        self._choices = [tuple(pictures), *fewer]
        self._failures = 0

    @classmethod
    async def of(cls, turn: Turn, fetcher: PictureFetcher) -> "Sight":
        fetched = await asyncio.gather(*map(fetcher.fetch, _addresses(turn)))
        return cls([picture for picture in fetched if picture])

    @property
    def pictures(self) -> tuple[Picture, ...]:
        return self._choices[0] if self._choices else ()

    def after(self, fault: Fault) -> bool:
        """Whether there are now fewer pictures to try with."""
        self._failures += 1
        if fault in (Fault.REJECTED, Fault.FILTERED):
            del self._choices[0]
            return True
        # Some servers answer a picture that they cannot take with a 404 or a 500.
        if fault in (Fault.OVERFLOW, Fault.NOT_FOUND) or (
            fault is Fault.UNAVAILABLE and self._failures > 1
        ):
            self._choices.clear()
            return True
        return False


def _addresses(turn: Turn) -> list[str]:
    addresses = [
        address
        for message in turn.new
        for address in (*(message.quote.pictures if message.quote else ()), *message.pictures)
    ]
    # On a phone the picture goes first and the question follows.
    if not addresses and turn.new and turn.history:
        before, asked = turn.history[-1], turn.new[0]
        if before.speaker.number == asked.speaker.number and asked.at - before.at < _JUST_BEFORE:
            addresses = list(before.pictures)
    return list(dict.fromkeys(addresses))[-_MAX_PICTURES:]
