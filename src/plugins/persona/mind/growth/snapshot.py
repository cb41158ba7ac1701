"""Growth as it is shown."""

from dataclasses import dataclass
from datetime import date

from persona.mind.growth.days import MemoryCounts
from persona.mind.growth.leanings import Leanings
from persona.mind.growth.ledger import Ledger, experience_for, level_of, stage_of
from persona.mind.growth.practice import Practice, practice_of


@dataclass(frozen=True)
class Snapshot:
    revision: int
    experience: int
    level: int
    next_level_at: int
    stage: str
    streak: int
    leanings: dict[str, float]
    practice: Practice
    milestones: dict[str, date]
    experience_by_day: dict[date, int]


def snapshot_of(
    ledger: Ledger, leanings: Leanings, memories: MemoryCounts, today: date
) -> Snapshot:
    totals = ledger.totals
    level = level_of(totals.experience)
    return Snapshot(
        revision=ledger.revision,
        experience=totals.experience,
        level=level,
        next_level_at=experience_for(level + 1),
        stage=stage_of(level),
        streak=ledger.streak(today),
        leanings=dict(leanings),
        practice=practice_of(totals, memories),
        milestones=dict(ledger.milestones),
        experience_by_day={day: ledger.days[day].experience for day in sorted(ledger.days)},
    )
