"""Reminders that are still to be delivered."""

from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from persona.core.chat import Chat, Person
from persona.store.database import Database
from persona.store.tables import reminders


class Reminder(NamedTuple):
    id: str
    """Starts with the id of the message that asked for it."""
    chat: Chat
    person: Person
    due: datetime
    text: str


class Reminders:
    def __init__(self, database: Database, character: str) -> None:
        self.changed = True
        """One has been added since somebody last set this to false."""
        self._database = database
        self._character = character
        self._own = reminders.c.character == character
        database.on_outside_change(lambda: setattr(self, "changed", True))

    async def add(self, *new: Reminder) -> None:
        """They are committed when this returns. Raises `StoreError`."""
        await self._database.change(*map(self._insert, new))
        self.changed = True

    def put_back(self, reminder: Reminder) -> None:
        self._database.write(self._insert(reminder))
        self.changed = True

    async def take(self, reminder: Reminder) -> bool:
        """Remove it. Of all who try, in any process, exactly one is told that it was theirs."""
        return await self._database.change(self._delete(reminders.c.id == reminder.id)) == 1

    def take_over(self, chat: Chat, character: str) -> None:
        theirs = (reminders.c.character == character) & (reminders.c.chat == str(chat))
        self._database.write(reminders.update().where(theirs).values(character=self._character))
        self.changed = True

    def drop_chat(self, chat: Chat) -> None:
        self._database.write(self._delete(reminders.c.chat == str(chat)))

    def drop_asked_in(self, message_id: str) -> None:
        self._database.write(self._delete(reminders.c.id.startswith(message_id)))

    async def pending(
        self, chat: Chat | None = None, until: datetime | None = None
    ) -> list[Reminder]:
        """Soonest first."""
        query = reminders.select().where(self._own).order_by(reminders.c.due, reminders.c.id)
        if chat:
            query = query.where(reminders.c.chat == str(chat))
        if until:
            query = query.where(reminders.c.due <= until)
        await self._database.catch_up()
        return [reminder_from(row) for row in await self._database.read(query)]

    def _insert(self, reminder: Reminder) -> sa.Insert:
        return reminders.insert().values(
            id=reminder.id,
            character=self._character,
            chat=str(reminder.chat),
            person=reminder.person.number,
            name=reminder.person.name,
            due=reminder.due,
            text=reminder.text,
        )

    def _delete(self, which: sa.ColumnElement[bool]) -> sa.Delete:
        return reminders.delete().where(self._own, which)


def reminder_from(row: sa.Row[Any]) -> Reminder:
    return Reminder(row.id, Chat.parse(row.chat), Person(row.person, row.name), row.due, row.text)
