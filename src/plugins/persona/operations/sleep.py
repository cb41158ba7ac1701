"""Looking back: a summary when much has scrolled out, and a sleep each night."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from persona.conversation.history import MAX_MESSAGES
from persona.conversation.parts import Parts
from persona.conversation.standing import Standing
from persona.core.chat import Chat
from persona.core.errors import PersonaError
from persona.core.log import logger
from persona.core.memory import Kind
from persona.llm.errors import ModelError
from persona.mind.memory.memories import look_up
from persona.mind.memory.words import TERMS_VERSION
from persona.mind.thoughts import KEPT
from persona.operations.digest import MAX_LINES, Digested, digest
from persona.store.locks import Busy
from persona.store.states import State

_LINES_A_SUMMARY = 200
_STILL_IN_SIGHT = MAX_MESSAGES // 2
_RETRY_AFTER = timedelta(minutes=30)
_BEDTIME = timedelta(hours=4)
_THREADS_CLOSE, _SILENCES_GO = timedelta(days=3), timedelta(days=3)


class _Slept(State):
    key = "slept"

    night: date | None = None


@dataclass
class Night:
    chats: list[Digested] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """By chat. Its lines wait for the next sleep."""
    reindexed: int = 0


class Sleeper:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._failed_at: dict[Chat, datetime] = {}
        self._busy = asyncio.Lock()

    async def summarise(self) -> None:
        if not self._digests or self._busy.locked() or not await self._overgrown():
            return
        with suppress(Busy):
            async with self._alone():
                for chat in await self._overgrown():  # another process may just have done it
                    await self._summarise(chat)

    async def sleep_if_due(self) -> None:
        """At 04:00, or as soon as it is running again after that."""
        parts = self._parts
        night = (parts.clock.now().astimezone(parts.settings.zone) - _BEDTIME).date()
        if (await parts.states.get(_Slept, None)).night == night:
            return
        with suppress(Busy):
            async with self._alone():
                if (last := (await parts.states.get_afresh(_Slept, None)).night) != night:
                    parts.states.put(_Slept(night=night), None)
                    if last is not None:  # not on its first day
                        await self._sleep()

    async def sleep(self) -> Night:
        """Raises `Busy` while another process is at it."""
        async with self._alone():
            return await self._sleep()

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        database, name = self._parts.database, f"sleep:{self._parts.character}"
        async with self._busy, database.locks.holding(name, "给这个角色整理记忆"):
            yield
            await database.flush()  # for the next holder to see

    async def _overgrown(self) -> list[Chat]:
        now = self._parts.clock.now()
        self._failed_at = {
            c: at for c, at in self._failed_at.items() if abs(now - at) < _RETRY_AFTER
        }
        return [
            chat
            for chat, backlog in (await self._parts.transcripts.backlogs()).items()
            if backlog >= _LINES_A_SUMMARY + _STILL_IN_SIGHT and chat not in self._failed_at
        ]

    async def _summarise(self, chat: Chat) -> None:
        parts = self._parts
        lines = await parts.transcripts.undigested(chat, MAX_LINES)
        try:
            if scrolled_out := lines[:-_STILL_IN_SIGHT]:
                await digest(parts, chat, scrolled_out, at_night=False)
                if parts.database.is_shared:  # another process may be the one that talks there
                    await parts.database.announce_change()
        except (ModelError, PersonaError) as error:
            logger.warning("{} 的摘要晚点再做：{}", chat, error)
            self._failed_at[chat] = parts.clock.now()

    async def _sleep(self) -> Night:
        parts, night = self._parts, Night()
        for chat in await parts.transcripts.backlogs() if self._digests else ():
            try:
                if lines := await parts.transcripts.undigested(chat, MAX_LINES):
                    night.chats.append(await digest(parts, chat, lines, at_night=True))
            except (ModelError, PersonaError) as error:
                logger.warning("{} 这次没能整理：{}", chat, error)
                night.failures[str(chat)] = str(error)
        for chat in await self._chats_talked_in():
            self._release(chat)  # another process may have talked there since
            await parts.faculties.sleep(chat, parts.clock.now())
            self._release(chat)  # or every chat that it ever had would be in RAM at once
        night.reindexed = await self._tidy()
        logger.info("睡了一觉，整理了 {} 个聊天", sum(each.called for each in night.chats))
        return night

    async def _chats_talked_in(self) -> list[Chat]:
        standings = await self._parts.states.every(Standing)
        return [chat for chat, _, standing in standings if chat and standing.addressed_at]

    def _release(self, chat: Chat) -> None:
        if not self._parts.database.problem:  # in protected mode the cache is all that there is
            self._parts.states.release(chat)

    @property
    def _digests(self) -> bool:
        settings = self._parts.settings
        return settings.has("memory") and settings.memory.to_model and bool(self._parts.models)

    async def _tidy(self) -> int:
        parts, rows, now = self._parts, self._parts.memories.rows, self._parts.clock.now()
        if parts.database.problem:
            return 0
        reindexed = 0
        while outdated := await rows.with_old_terms(TERMS_VERSION, 500):
            lookups = await asyncio.to_thread(lambda: [look_up(memory) for memory in outdated])
            pairs = zip(outdated, lookups, strict=True)
            reindexed += await parts.database.change(
                *(rows.update(m.id, **k._asdict()) for m, k in pairs)
            )
        parts.journal.compact(now - _SILENCES_GO)
        kept_for = timedelta(days=max(parts.settings.keep_messages_days, 1))
        await parts.database.announce_change(
            rows.expire(Kind.THREAD, now - _THREADS_CLOSE),
            rows.expire(Kind.THOUGHT, now - kept_for, under_salience=KEPT),
        )
        return reindexed
