"""One person in one chat, and how talking changes what they are to the character."""

from datetime import date, datetime, timedelta
from enum import StrEnum

from persona.mind.bounds import Count, Moment, Percent, clamp
from persona.mind.emotion import Emotion, Reading
from persona.store.states import State

LONGEST_ADDRESS = 12
FRIENDS_AT = 30

# Each visit of a day is worth half the one before, so no day gives more than twice the first.
_FIRST_VISIT = 1.6
_BETWEEN_VISITS = timedelta(minutes=10)
_CONFIDING = 1.5
_TRUST_LOST, _CLOSENESS_LOST = 4, 1
_HURTS_A_DAY = 3


class Bond(StrEnum):
    FAMILY = "家人"
    PARTNER = "伴侣"
    FRIEND = "朋友"
    COLLEAGUE = "同事"
    PET_KEEPER = "饲主"
    WITNESS = "见证者"
    STRANGER = "陌生人"


class Relation(State):
    key = "relation"

    name: str = ""
    """What they went by at the last contact."""
    address: str = ""
    """What to call them."""
    bond: Bond = Bond.STRANGER
    bond_is_set: bool = False
    """The operator chose the bond, so talking does not change it."""
    closeness: Percent = 0
    trust: Percent = 20
    last_contact: Moment | None = None
    days_talked: Count = 0

    day: date | None = None
    visits: Count = 0
    hurts: Count = 0
    last_visit: Moment | None = None

    def meet(self, local: datetime, reading: Reading) -> None:
        """Both have spoken."""
        if self.day != local.date():
            self.day, self.visits, self.hurts = local.date(), 0, 0
            self.days_talked += 1
        self.last_contact = local
        if is_hostile(reading):
            self._hurt()
        elif not self.last_visit or abs(local - self.last_visit) >= _BETWEEN_VISITS:
            self.last_visit = local
            self._grow(confides=_confides(reading))

    def befriend(self) -> None:
        """A stranger who has come close enough is a friend, and stays one."""
        if self.bond is Bond.STRANGER and not self.bond_is_set and self.closeness >= FRIENDS_AT:
            self.bond = Bond.FRIEND

    def _hurt(self) -> None:
        if self.hurts < _HURTS_A_DAY:
            self.hurts += 1
            self.trust = clamp(self.trust - _TRUST_LOST)
            self.closeness = clamp(self.closeness - _CLOSENESS_LOST)

    def _grow(self, *, confides: bool) -> None:
        gain = _FIRST_VISIT * 0.5**self.visits
        self.visits += 1
        self.closeness += gain * (1 - self.closeness / 100)
        self.trust += gain * (_CONFIDING if confides else 1) * (1 - self.trust / 100)
        self.befriend()


def is_hostile(reading: Reading) -> bool:
    return reading.at_character and reading.emotion in (Emotion.ANGER, Emotion.DISGUST)


def _confides(reading: Reading) -> bool:
    emotion = reading.emotion
    return bool(emotion and (emotion.is_painful or emotion in (Emotion.TRUST, Emotion.GRATITUDE)))
