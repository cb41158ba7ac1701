"""Growth in the store: counted from what other parts have recorded, and written once a night."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from persona.mind.feelings import Heart
from persona.mind.growth.anchor import Anchor, Anchors, Continuity, compare
from persona.mind.growth.days import Day, MemoryCounts
from persona.mind.growth.leanings import Leanings
from persona.mind.growth.ledger import Ledger, advanced
from persona.mind.growth.snapshot import Snapshot, snapshot_of
from persona.store.activity import Activity
from persona.store.states import States


@dataclass(frozen=True)
class Record:
    states: States
    activity: Activity
    count_memories: Callable[[], Awaitable[MemoryCounts]]
    zone: ZoneInfo

    async def snapshot(self, now: datetime) -> Snapshot:
        """Up to the minute, under the stored revision. It writes nothing."""
        today = now.astimezone(self.zone).date()
        stored, leanings = await self._stored()
        ledger, leanings = await self._advanced(stored, leanings, today)
        snapshot = snapshot_of(ledger, leanings, await self.count_memories(), today)
        return replace(snapshot, revision=stored.revision)

    async def settle(self, now: datetime) -> None:
        """Write the ledger, the leanings and the day's anchor, as far as they have changed."""
        today = now.astimezone(self.zone).date()
        stored, leanings = await self._stored()
        ledger, leanings = await self._advanced(stored, leanings, today)
        if ledger.revision != stored.revision:
            self.states.put(ledger, None)
            self.states.put(leanings, None)
        anchor, anchors = await self._as_it_stands(today), await self.states.get(Anchors, None)
        is_worth_keeping = anchors.daily or anchor != Anchor(day=today)
        if is_worth_keeping and anchor not in anchors.daily[-1:]:
            self.states.put(anchors.with_(anchor), None)

    async def anchors(self) -> list[Anchor]:
        return list((await self.states.get(Anchors, None)).daily)

    async def verify(self, now: datetime) -> Continuity:
        latest = next(reversed(await self.anchors()), None)
        return compare(latest, await self._as_it_stands(now.astimezone(self.zone).date()))

    async def _stored(self) -> tuple[Ledger, Leanings]:
        return await self.states.get(Ledger, None), await self.states.get(Leanings, None)

    async def _advanced(
        self, ledger: Ledger, leanings: Leanings, today: date
    ) -> tuple[Ledger, Leanings]:
        days = await self.activity.by_day(ledger.closed and ledger.closed + timedelta(days=1))
        for _, _, heart in await self.states.every(Heart) if days else ():
            for point in heart.trail:
                if (day := point.at.astimezone(self.zone).date()) in days:
                    days[day].update(pleasant=point.pleasant, painful=point.painful)
        return advanced(ledger, leanings, {day: Day(**days[day]) for day in days}, today)

    async def _as_it_stands(self, today: date) -> Anchor:
        (ledger, leanings), memories = await self._stored(), await self.count_memories()
        return Anchor(
            day=today,
            revision=ledger.revision,
            experience=ledger.totals.experience,
            leanings=leanings,
            memories=memories.total,
            corrections=memories.corrections,
        )
