"""Whom a text names. A memory is erased with each of them, in sight or not."""

from collections.abc import Iterable
from contextlib import suppress

from persona.core.chat import Chat, Person
from persona.core.errors import StoreError
from persona.core.quoting import plain_name
from persona.mind.relations.relation import Relation
from persona.store.states import States

_SHORTEST_NAME = 2  # a single character is in too many words


async def acquaintances(states: States, chat: Chat) -> list[Person]:
    """Those whom it has talked to in a group, once for each name that it knows them by."""
    if chat.is_group:
        with suppress(StoreError):
            return [
                Person(number, name)
                for _, number, relation in await states.everyones(Relation, chat)
                for name in dict.fromkeys((relation.name, relation.address))
                if len(name) >= _SHORTEST_NAME
            ]
    return []


def named_in(text: str, people: Iterable[Person]) -> frozenset[str]:
    return frozenset(person.number for person in people if plain_name(person.name) in text)
