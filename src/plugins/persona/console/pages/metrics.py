"""`/persona/metrics`. Every label is a fixed code: none names a chat or a person."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from starlette.responses import Response

from persona.console.service import Service
from persona.console.visit import Route, Visit
from persona.operations.watch import Timings


@dataclass
class _Figures(Collector):
    service: Service
    used_today: int

    def collect(self) -> Iterable[Metric]:
        watch = self.service.watch
        turns = CounterMetricFamily("persona_turns", "Turns taken", labels=["reason", "outcome"])
        for labels, count in watch.turns.items():
            turns.add_metric(labels, count)
        yield turns
        yield _counter("model_calls", "Calls made by turns", "result", watch.calls)
        yield _counter("tokens", "Tokens of turns; cached is part of input", "kind", watch.tokens)
        yield _counter("lint_blocks", "Drafts blocked by the lint", "code", watch.blocks)
        yield _histogram("model_call_seconds", "Length of a call", watch.call_seconds)
        yield _histogram("first_bubble_seconds", "Wait for a reply", watch.first_bubble_seconds)
        yield from self._gauges()

    def _gauges(self) -> Iterator[Metric]:
        service = self.service
        accounts, limits = service.door.accounts(), service.settings.limits
        gauges = {
            "accounts_connected": ("QQ clients connected", sum(a.connected for a in accounts)),
            "accounts_logged_in": ("Accounts online", sum(a.ready for a in accounts)),
            "model_configured": ("1 once there is a model", not service.no_model),
            "protected_mode": ("1 if the database is not used", bool(service.app.database.problem)),
            "budget_used_tokens": ("Used today, by every kind of call", self.used_today),
            "budget_limit_tokens": (
                "The day's limit",
                limits.daily_tokens if limits.enabled else float("inf"),
            ),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"persona_{name}", meaning, float(value))


def _counter(name: str, meaning: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily(f"persona_{name}", meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family


def _histogram(name: str, meaning: str, timings: Timings) -> Metric:
    buckets = [(f"{bound:g}".replace("inf", "+Inf"), n) for bound, n in timings.within.items()]
    return HistogramMetricFamily(f"persona_{name}", meaning, buckets, timings.total)


async def _metrics(visit: Visit) -> Response:
    figures = _Figures(visit.service, await visit.app.parts.budget.used_today())
    return Response(generate_latest(figures), media_type="text/plain; version=0.0.4")


ROUTES = (Route("GET", "/metrics", _metrics),)
