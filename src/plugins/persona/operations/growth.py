"""Growth and continuity, as data for the terminal and the console."""

from persona.conversation.parts import Parts
from persona.core.errors import StoreError
from persona.core.log import logger
from persona.mind.growth import Anchor, Continuity, Record, Snapshot
from persona.store.activity import Activity


async def growth_of(parts: Parts) -> Snapshot:
    return await _record(parts).snapshot(parts.clock.now())


async def continuity_of(parts: Parts) -> Continuity:
    return await _record(parts).verify(parts.clock.now())


async def anchors_of(parts: Parts) -> list[Anchor]:
    """Oldest first. They also show how the leanings have drifted."""
    return await _record(parts).anchors()


async def wake_up(parts: Parts) -> None:
    """At start: verify the anchor, and count what a night without sleep has left uncounted."""
    if not parts.settings.has("growth") or parts.database.problem:
        return
    try:
        continuity = await continuity_of(parts)
        if continuity.state == "changed":  # the anchor stays, so that `doctor` finds the same
            logger.warning("连续性：{}。{}", continuity.finding, continuity.fix)
            return
        logger.info("连续性：{}", continuity.finding)
        await _record(parts).settle(parts.clock.now())
    except StoreError as error:
        logger.warning("连续性没能核对：{}", error)


def _record(parts: Parts) -> Record:
    zone = parts.settings.zone
    activity = Activity(parts.database, parts.character, zone)
    return Record(parts.states, activity, parts.memories.counts, zone)
