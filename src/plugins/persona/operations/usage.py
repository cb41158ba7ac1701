"""Tokens and their cost, by day and chat."""

from dataclasses import dataclass
from datetime import date, timedelta

from persona.conversation.parts import Common
from persona.core.settings import LlmSettings
from persona.llm.providers import PROVIDERS
from persona.store.ledger import Use


@dataclass
class Spending:
    day: date
    chat: str
    """Empty for background work, and for people who had themselves erased."""
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0
    """None if a model was used that has no prices."""


async def spending(common: Common, days: int) -> list[Spending]:
    """Oldest day first, and within a day the largest first."""
    rows: list[Spending] = []
    for ago in reversed(range(days)):
        midnight = common.budget.midnight - timedelta(days=ago)
        by_chat: dict[str, Spending] = {}
        for use in await common.budget.ledger.day(midnight):
            row = by_chat.setdefault(use.chat or "", Spending(midnight.date(), use.chat or ""))
            row.calls += use.calls
            row.input_tokens += use.input_tokens
            row.cached_tokens += use.cached_tokens
            row.output_tokens += use.output_tokens
            cost = cost_of(use, common.settings.llm)
            row.cost = None if cost is None or row.cost is None else row.cost + cost
        rows += sorted(by_chat.values(), key=lambda row: -row.input_tokens - row.output_tokens)
    return rows


def cost_of(use: Use, llm: LlmSettings) -> float | None:
    for entry in (llm, *llm.fallbacks):
        preset = PROVIDERS.get(entry.provider or "")
        if entry.prices and use.model == (entry.model or (preset and preset.default_model)):
            counts = (use.input_tokens - use.cached_tokens, use.cached_tokens, use.output_tokens)
            return sum(n * price for n, price in zip(counts, entry.prices, strict=True)) / 1e6
    return None if use.input_tokens or use.output_tokens else 0
