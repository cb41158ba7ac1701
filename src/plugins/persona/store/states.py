"""Small documents that belong to a chat or to a person in it: switches, counters, moods."""

from typing import ClassVar, Generic, NamedTuple, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, ValidationError

from persona.core.chat import Chat
from persona.core.log import logger
from persona.store.database import Database
from persona.store.tables import states

# Spelt out, because SQLAlchemy has one upsert for each database and both read this the same.
_UPSERT = sa.text(
    'INSERT INTO states ("character", chat, person, name, value) '
    "VALUES (:character, :chat, :person, :name, :value) "
    'ON CONFLICT ("character", chat, person, name) DO UPDATE SET value = excluded.value'
)


class State(BaseModel):
    """Give every field a default, so that a document outlives changes to its class.

    Whatever tells of a person must be stored under that person, since that is how it is erased.
    """

    model_config = ConfigDict(defer_build=True)  # most kinds are not needed at the start

    key: ClassVar[str]
    """The name that it is stored under, for good."""


_StateT = TypeVar("_StateT", bound=State)


class Stored(NamedTuple, Generic[_StateT]):
    chat: Chat | None
    person: str
    state: _StateT


class States:
    """A chat's documents are read once and then served from memory. No chat means all of them."""

    def __init__(self, database: Database, character: str) -> None:
        self._database = database
        self._character = character
        self._chats: dict[Chat | None, dict[tuple[str, str], State | str]] = {}
        self._loads: dict[Chat | None, object] = {}
        """Reads under way. One that a change overtakes is struck out, and made again."""
        database.on_outside_change(self._chats.clear)
        database.on_outside_change(self._loads.clear)

    async def get(self, kind: type[_StateT], chat: Chat | None, person: str = "") -> _StateT:
        """The one shared object: change it only to `put` it. Raises `StoreError`."""
        documents = await self._load(chat)
        found = documents.get((person, kind.key), "{}")
        if not isinstance(found, kind):
            found = documents[person, kind.key] = parse_state(kind, str(found))
        return found

    async def get_afresh(self, kind: type[_StateT], chat: Chat | None) -> _StateT:
        """Under a lock: what the store has now, which another process may have written."""
        await self._database.flush()
        own = self._of(kind) & (states.c.chat == _name(chat)) & (states.c.person == "")
        rows = await self._database.read(sa.select(states.c.value).where(own))
        if rows and chat in self._chats:
            self._chats[chat]["", kind.key] = rows[0].value
        return await self.get(kind, chat)

    def put(self, state: State, chat: Chat | None, person: str = "") -> None:
        self._loads.pop(chat, None)
        if chat in self._chats:
            self._chats[chat][person, state.key] = state
        row = {"character": self._character, "chat": _name(chat), "person": person}
        row |= {"name": state.key, "value": state.model_dump_json()}
        self._database.write(_UPSERT, row, now=False)

    def saving(self, state: State, chat: Chat | None, person: str = "") -> sa.Executable:
        """A `put` for `announce_change`, to be committed together with other statements."""
        row = {"character": self._character, "chat": _name(chat), "person": person}
        return _UPSERT.bindparams(**row, name=state.key, value=state.model_dump_json())

    def remove(self, kind: type[State], chat: Chat | None, person: str = "") -> None:
        self._loads.pop(chat, None)
        self._chats.get(chat, {}).pop((person, kind.key), None)
        own = self._of(kind) & (states.c.chat == _name(chat)) & (states.c.person == person)
        self._database.write(states.delete().where(own))

    async def every(self, kind: type[_StateT], chat: Chat | None = None) -> list[Stored[_StateT]]:
        """Copies of all that are stored, in one chat or everywhere. Too slow for every turn."""
        await self._database.flush()
        query = states.select().where(self._of(kind)).order_by(states.c.chat, states.c.person)
        rows = await self._database.read(query.where(states.c.chat == str(chat)) if chat else query)
        return [
            Stored(
                Chat.parse(row.chat) if row.chat else None, row.person, parse_state(kind, row.value)
            )
            for row in rows
        ]

    async def everyones(self, kind: type[_StateT], chat: Chat) -> list[Stored[_StateT]]:
        """What `get` gives for each person in the chat who has such a document."""
        people = [person for person, name in await self._load(chat) if name == kind.key]
        return [Stored(chat, person, await self.get(kind, chat, person)) for person in people]

    def release(self, chat: Chat) -> None:
        self._chats.pop(chat, None)

    def _of(self, kind: type[State]) -> sa.ColumnElement[bool]:
        return (states.c.character == self._character) & (states.c.name == kind.key)

    async def _load(self, chat: Chat | None) -> dict[tuple[str, str], State | str]:
        while chat not in self._chats:
            load = self._loads.setdefault(chat, object())
            await self._database.catch_up()
            own = (states.c.character == self._character) & (states.c.chat == _name(chat))
            rows = await self._database.read(states.select().where(own))
            if self._loads.get(chat) is load:
                del self._loads[chat]
                self._chats[chat] = {(row.person, row.name): row.value for row in rows}
        return self._chats[chat]


def _name(chat: Chat | None) -> str:
    return str(chat) if chat else ""


def parse_state(kind: type[_StateT], value: str) -> _StateT:
    try:
        return kind.model_validate_json(value)
    except ValidationError:
        logger.warning("数据库里有一条 {} 记录读不懂，先按默认值处理", kind.key)
        return kind()
