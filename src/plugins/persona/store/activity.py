"""What the character has done, counted by day from the traces of its turns."""

import json
from collections import Counter, defaultdict
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from persona.core.trace import Outcome
from persona.core.turn import Scene
from persona.store.database import Database
from persona.store.tables import traces

_PAGE = 100  # rows, few enough that counting them does not hold up a reply


class Activity:
    def __init__(self, database: Database, character: str, zone: ZoneInfo) -> None:
        self._database = database
        self._character = character
        self._zone = zone

    async def by_day(self, since: date | None) -> dict[date, Counter[str]]:
        """`replies`, `people`, `openings`, `stickers`, `notes` and `recalls`, for days with any."""
        await self._database.flush()
        query = traces.select().where(traces.c.character == self._character)
        if since:
            query = query.where(traces.c.at >= datetime.combine(since, time(), self._zone))
        query = query.order_by(traces.c.position).limit(_PAGE)
        days: defaultdict[date, Counter[str]] = defaultdict(Counter)
        people: defaultdict[date, set[str]] = defaultdict(set)
        position = -1
        while rows := await self._database.read(query.where(traces.c.position > position)):
            position = rows[-1].position
            for row in rows:
                if (trace := json.loads(row.trace))["outcome"] != Outcome.SPOKE:
                    continue
                day = row.at.astimezone(self._zone).date()
                spoke_first = trace["scene"] == Scene.UNPROMPTED
                if row.person and not spoke_first:
                    people[day].add(row.person)
                days[day]["people"] = len(people[day])
                days[day]["openings" if spoke_first else "replies"] += 1
                days[day]["stickers"] += "表情" in trace["markers"]
                days[day]["notes"] += "记住" in trace["markers"]
                days[day]["recalls"] += bool(trace["recalled"])
        return days
