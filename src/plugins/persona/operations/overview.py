"""The day so far, in figures."""

from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median

from persona.conversation.parts import Parts
from persona.core.trace import Outcome
from persona.operations.usage import Spending, spending
from persona.store.listings import Listings

SPOKEN = frozenset({Outcome.SPOKE, Outcome.POKED_BACK})
FAILED = frozenset(
    {Outcome.MODEL_FAILED, Outcome.SEND_FAILED, Outcome.CRASHED, Outcome.OVER_BUDGET}
)
SILENT = frozenset(Outcome) - SPOKEN - FAILED - {Outcome.SUPERSEDED}

_DAYS = 7


@dataclass(frozen=True)
class Today:
    """Turns are this character's. Tokens are the whole cast's, as the budget is."""

    replies: int
    silences: int
    failures: int
    tokens: int
    cost: float | None
    cache_share: float | None
    budget: int | None
    usual_seconds: float | None
    """To the first bubble, over the latest replies."""
    slowest_seconds: float | None
    tokens_by_day: dict[date, int]


async def today(parts: Parts) -> Today:
    listings, midnight = Listings(parts.database, parts.character), parts.budget.midnight
    replies, silences, failures = await listings.count_turns(midnight, SPOKEN, SILENT, FAILED)
    latest = (await listings.turns(outcomes=[Outcome.SPOKE])).items
    waits = [each.first_bubble_seconds for each in latest if each.first_bubble_seconds is not None]
    week = await spending(parts, _DAYS)
    rows = [row for row in week if row.day == midnight.date()]
    days = (midnight.date() - timedelta(days=ago) for ago in reversed(range(_DAYS)))
    asked, limits = sum(row.input_tokens for row in rows), parts.settings.limits
    costs = [row.cost for row in rows if row.cost is not None]
    return Today(
        replies=replies,
        silences=silences,
        failures=failures,
        tokens=_tokens(rows),
        cost=sum(costs) if parts.settings.llm.prices and len(costs) == len(rows) else None,
        cache_share=sum(row.cached_tokens for row in rows) / asked if asked else None,
        budget=limits.daily_tokens if limits.enabled else None,
        usual_seconds=median(waits) if waits else None,
        slowest_seconds=max(waits, default=None),
        tokens_by_day={day: _tokens([row for row in week if row.day == day]) for day in days},
    )


def _tokens(rows: list[Spending]) -> int:
    return sum(row.input_tokens + row.output_tokens for row in rows)
