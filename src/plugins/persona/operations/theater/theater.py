"""The scenes that are on, by chat."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from persona.character.cast import Role, roles
from persona.conversation.budget import Spender
from persona.conversation.engine import Engine
from persona.conversation.hearing import may_answer, put_names_in
from persona.conversation.review import build_linter
from persona.core.chat import Chat, Message, Person, Rank
from persona.core.errors import PersonaError
from persona.core.outlet import Outlet
from persona.core.quoting import plain_name
from persona.operations.theater.floor import Actor, Cue, Floor, Line
from persona.operations.theater.scene import Scene
from persona.operations.troupe import Troupe

EXCHANGE_LINES, SCENE_LINES = 2, 12
_MAX_ACTORS = 5


class Theater:
    def __init__(self, troupe: Troupe) -> None:
        self._troupe = troupe
        self._scenes: dict[Chat, Scene] = {}

    def scene(self, chat: Chat) -> Scene | None:
        scene = self._scenes.get(chat)
        if scene and not scene.is_open:
            del self._scenes[chat]
        return self._scenes.get(chat)

    async def invite(
        self,
        host: Engine,
        guests: Sequence[Role],
        asker: Message,
        outlet: Outlet,
        lines: int,
        topic: str,
    ) -> Scene:
        """Start a scene, or bring more guests into the one that is on. The first guest opens."""
        chat, everyone = asker.chat, await asyncio.to_thread(roles, host.parts.home)
        limit = (await host.parts.standings.get(chat)).daily_tokens
        is_operator = asker.rank is Rank.OPERATOR
        spender = Spender("", chat, asker.speaker.number, is_operator, chat_limit=limit)
        await host.parts.budget.admit(spender)
        own = next(role for role in everyone if role.home == host.parts.home)
        scene = self.scene(chat) or Scene(
            host, chat, outlet, Floor([self._actor(own, [])]), spender
        )
        actors = list(scene.floor.actors)
        for role in guests:
            if any(actor.parts.home == role.home for actor in actors):
                raise PersonaError(f"{role} 已经在这里了", "请别的角色来")
            actors.append(self._actor(role, actors))
        if len(actors) > _MAX_ACTORS:
            raise PersonaError(f"一场最多 {_MAX_ACTORS} 个角色", "少请几个")
        scene.floor.actors, scene.floor.cue = actors, Cue(actors[-len(guests)], "刚被请来")
        scene.topic, scene.turns_left = topic or scene.topic, max(scene.turns_left, lines)
        self._scenes[chat] = scene
        host.fall_silent(chat)
        scene.play()
        return scene

    async def hear(self, host: Engine, message: Message, outlet: Outlet) -> bool | None:
        """Whether a person's line was said to an actor. None if no scene takes it."""
        if (scene := self.scene(message.chat)) is None or message.poke or message.late:
            return None
        if host.parts.faculties.is_urgent(message):  # the play is over, and the host answers
            scene.stop()
            return None
        account = outlet.account.number
        to_host = account in message.mentions or not message.chat.is_group
        if to_host and scene.is_on_its_last_line:  # no turn is left to answer in
            return None
        if (room := await host.admit(message, outlet)) is None:
            return False
        named = scene.floor.named_in(message.text, but=message.speaker)
        put_names_in(message, room, account)
        room.history.add(message)
        addressee = next(iter(named), scene.floor.actors[0] if to_host else None)
        if addressee is None or not may_answer(host.parts.settings.access, message.speaker.number):
            return False
        scene.note(message, Line(message.speaker, addressee.person))
        scene.play()
        return True

    def dismiss(self, chat: Chat) -> bool:
        if scene := self.scene(chat):
            self._scenes.pop(chat).stop()
        return scene is not None

    async def let_go_of(self, person: str) -> None:
        """End the scenes that they asked for, which write under their number."""
        theirs = [chat for chat, scene in self._scenes.items() if scene.asker == person]
        tasks = [task for chat in theirs if (task := self._scenes[chat].task)]
        for chat in theirs:
            self.dismiss(chat)
        await asyncio.gather(*tasks, return_exceptions=True)

    def tasks(self) -> list[asyncio.Task[None]]:
        return [scene.task for scene in self._scenes.values() if scene.task and scene.is_playing]

    async def close(self) -> None:
        tasks = self.tasks()
        for chat in list(self._scenes):
            self.dismiss(chat)
        await asyncio.gather(*tasks, return_exceptions=True)

    def _actor(self, role: Role, others: Sequence[Actor]) -> Actor:
        parts = self._troupe.engine(role.home).parts
        strict = parts.settings.speech.model_copy(update={"strict_length": True})
        name = plain_name(next(iter(role.names), role.id))
        if any(other.person.name == name for other in others):
            name = role.id
        return Actor(
            replace(parts, linter=build_linter(strict)), Person(f"cast:{role.id}", name), role.names
        )
