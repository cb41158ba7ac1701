"""What was said, by character and chat."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from persona.core.chat import Chat, Message, Person, Quote
from persona.store.database import Database
from persona.store.tables import messages

_INSERT = messages.insert()


class Transcripts:
    def __init__(self, database: Database, character: str, *, keeps: bool = True) -> None:
        self.keeps = keeps
        """Otherwise what is said lives only as long as the process."""
        self._database = database
        self._character = character

    def add(self, message: Message) -> None:
        if not self.keeps:
            return
        quote = message.quote
        quoted = quote.speaker if quote else None
        row = {
            "id": message.id,
            "character": self._character,
            "chat": str(message.chat),
            "at": message.at,
            "person": message.speaker.number,
            "name": message.speaker.name,
            "text": message.text,
            "own": message.own,
            "addressed": message.addressed,
            "withheld": message.withheld,
            "digested": False,
            "answers": message.answers,
            "platform_id": message.platform_id,
            "quote_platform_id": quote.platform_id if quote else None,
            "quote_person": quoted.number if quoted else None,
            "quote_name": quoted.name if quoted else None,
            "quote_text": quote.text if quote else None,
        }
        self._database.write(_INSERT, row, now=message.own or message.addressed)

    def withhold(self, ids: Collection[str]) -> None:
        self._database.write(messages.update().where(messages.c.id.in_(ids)).values(withheld=True))

    def remove(self, message: Message) -> None:
        """Also from the messages that quote it."""
        quoting = self._of(message.chat) & (messages.c.quote_platform_id == message.platform_id)
        self._database.write(messages.delete().where(messages.c.id == message.id))
        self._database.write(messages.update().where(quoting).values(quote_text=None))

    async def clear(self, chat: Chat) -> None:
        await self._database.change(messages.delete().where(self._of(chat)))

    def expire(self, before: datetime) -> None:
        self._database.write(messages.delete().where(messages.c.at < before))

    async def latest(self, chat: Chat, count: int) -> list[Message]:
        """Oldest first."""
        query = self._in(chat).order_by(messages.c.position.desc()).limit(count)
        return (await self._fetch(query))[::-1]

    async def find(self, chat: Chat, platform_id: str) -> Message | None:
        query = self._in(chat).where(messages.c.platform_id == platform_id)
        return next(reversed(await self._fetch(query.order_by(messages.c.position))), None)

    async def with_ids(self, chat: Chat, ids: Collection[str]) -> dict[str, Message]:
        """Those that still exist."""
        found = await self._fetch(self._in(chat).where(messages.c.id.in_(ids)))
        return {message.id: message for message in found}

    async def count_since(self, chat: Chat, moment: datetime | None) -> int:
        """How many that the model may read came after `moment`, or ever."""
        await self._database.catch_up()
        query = sa.select(sa.func.count()).where(self._of(chat), ~messages.c.withheld)
        rows = await self._database.read(query.where(messages.c.at > moment) if moment else query)
        return int(rows[0][0]) if rows else 0

    async def backlogs(self) -> dict[Chat, int]:
        """How many messages in each chat have not been digested into memory."""
        query = (
            sa.select(messages.c.chat, sa.func.count().label("lines"))
            .where(messages.c.character == self._character, messages.c.digested == sa.false())
            .group_by(messages.c.chat)
        )
        await self._database.catch_up()
        return {Chat.parse(row.chat): row.lines for row in await self._database.read(query)}

    async def undigested(self, chat: Chat, count: int) -> list[Message]:
        """The latest of them, oldest first."""
        query = self._in(chat).where(messages.c.digested == sa.false())
        return (await self._fetch(query.order_by(messages.c.position.desc()).limit(count)))[::-1]

    def mark_digested(self, batch: Sequence[Message]) -> list[sa.Executable]:
        """For `Database.change`. The first touches every one of them, unless some are gone."""
        unmarked = self._of(batch[0].chat) & (messages.c.digested == sa.false())
        mark = messages.update().where(unmarked).values(digested=True)
        first = sa.select(messages.c.position).where(messages.c.id == batch[0].id).correlate(None)
        return [
            mark.where(messages.c.id.in_([message.id for message in batch])),
            mark.where(messages.c.position < first.scalar_subquery()),
        ]

    def _of(self, chat: Chat) -> sa.ColumnElement[bool]:
        return (messages.c.character == self._character) & (messages.c.chat == str(chat))

    def _in(self, chat: Chat) -> sa.Select[Any]:
        return messages.select().where(self._of(chat))

    async def _fetch(self, query: sa.Select[Any]) -> list[Message]:
        await self._database.catch_up()
        return [_message(row) for row in await self._database.read(query)]


def _message(row: sa.Row[Any]) -> Message:
    quote = None
    if row.quote_platform_id is not None:
        quoted = Person(row.quote_person, row.quote_name) if row.quote_person else None
        quote = Quote(row.quote_platform_id, quoted, row.quote_text or "")
    return Message(
        Chat.parse(row.chat),
        Person(row.person, row.name),
        row.text,
        row.at,
        own=row.own,
        addressed=row.addressed,
        withheld=row.withheld,
        platform_id=row.platform_id,
        quote=quote,
        answers=row.answers,
        id=row.id,
    )
