"""The queries that look inside JSON, which each database spells in its own way."""

import pytest

from persona.conversation.standing import Standing
from persona.core.trace import Outcome
from persona.mind.relations import Relation
from persona.store.listings import Listings
from tests.support.world import BAI, GROUP, OTHER_GROUP


@pytest.mark.both_databases
async def test_turns_and_documents_are_filtered_and_ordered_in_the_store(world):
    parts = world.app.parts
    listings = Listings(parts.database, parts.character)
    await world.ask("在吗")
    await world.say("下班了", BAI)
    parts.standings.put(OTHER_GROUP, Standing())
    for person, closeness in (("1", 9), ("2", 80), ("3", 10)):
        parts.states.put(Relation(closeness=closeness), OTHER_GROUP, person)
    await parts.database.flush()

    (spoken,) = (await listings.turns(outcomes=[Outcome.SPOKE])).items
    assert await listings.turn(spoken.id, spoken.at) == spoken
    kinds = [Outcome.SPOKE, Outcome.QUIET], [Outcome.CRASHED]
    assert await listings.count_turns(parts.budget.midnight, *kinds) == [2, 0]
    heard = await listings.states(Standing, filled="account")
    assert [each.chat for each in heard.items] == [GROUP]
    closest = await listings.states(Relation, chat=OTHER_GROUP, highest="closeness")
    assert [each.person for each in closest.items] == ["2", "3", "1"]
