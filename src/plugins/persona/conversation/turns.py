"""A turn from gathering to remembering. Whatever goes wrong inside it ends here."""

import asyncio
from dataclasses import replace

from persona.conversation.answer import Answer
from persona.conversation.budget import OverBudget, Spender
from persona.conversation.outage import Outages
from persona.conversation.parts import Parts
from persona.conversation.prompt import Prompter, occasion_for
from persona.conversation.request import Request
from persona.conversation.room import Room
from persona.conversation.rooms import Rooms
from persona.conversation.sender import Sender, Withdrawn
from persona.core.chat import Rank
from persona.core.log import log_failure, logger
from persona.core.outlet import SendError
from persona.core.trace import Outcome, Reason, Trace
from persona.core.turn import Reply, Scene, Turn
from persona.llm.errors import Fault, ModelError


class Turns:
    def __init__(self, parts: Parts, rooms: Rooms) -> None:
        self._parts = parts
        self._rooms = rooms
        self._outages = Outages(parts.clock)

    async def take(self, room: Room, request: Request) -> None:
        parts, chat = self._parts, room.chat
        scene, new = request.scene or Scene.usual_in(chat), [each.id for each in request.messages]
        trace = Trace(chat, parts.clock.now(), scene, request.reason, new)
        try:
            trace.outcome = await self._run(room, request, trace)
        except asyncio.CancelledError:
            trace.outcome = request.cancelled_as
            raise
        except Withdrawn:
            trace.outcome = Outcome.CANCELLED
        except SendError as error:
            trace.outcome = Outcome.SEND_FAILED
            logger.warning("{} 的消息没发出去：{}", chat, error)
        except Exception as error:  # noqa: BLE001
            trace.outcome = Outcome.CRASHED
            log_failure(f"{chat} 的这一轮出错了", error)
        finally:
            if trace.outcome is not Outcome.ERASED:
                parts.journal.record(trace, request.speaker and request.speaker.number)
            logger.info("{} {}：{}", chat, trace.reason.meaning, trace.outcome.meaning)
            if parts.observer:
                parts.observer.finished(trace)

    async def _run(self, room: Room, request: Request, trace: Trace) -> Outcome:
        parts, outlet = self._parts, request.outlet
        if request.poke_back and request.speaker and await outlet.poke(room.chat, request.speaker):
            return Outcome.POKED_BACK
        await parts.database.look_for_outside_changes()
        await self._rooms.enter(room.chat)
        character = parts.files.read()
        trace.account, trace.persona_source = outlet.account.number, character.source
        turn = replace(self._turn(room, request, trace), portrait=character.portrait)
        turn = await parts.faculties.brief(turn)
        trace.labels = [label for brief in turn.briefs for label in brief.labels]
        trace.recalled = [memory for brief in turn.briefs for memory in brief.recalled]
        sender = Sender(parts, room, request, turn, trace)
        prompter = Prompter(character, turn, outlet.account, parts.faculties.marker_guide)
        spender = await self._spender(turn, request)
        request.errand.started()
        answer = Answer(parts, room, turn, trace, prompter=prompter, sender=sender, spender=spender)
        try:
            draft = await answer.give()
        except (ModelError, OverBudget) as error:
            return await self._own_up(error, request, turn, trace, sender)
        self._outages.answered(turn.chat)
        for line in await parts.faculties.additions(turn, Reply(markers=tuple(draft.markers))):
            await sender.announce(line)
        await _finish(request, sender)
        await sender.open_if_asked()
        trace.markers = [marker.name for marker in draft.markers]
        reply = Reply("\n".join(message.text for message in sender.messages), tuple(draft.markers))
        sender.commit()  # even to a silence: its markers must not take effect twice
        async with room.remembering:
            trace.labels += await parts.faculties.absorb(turn, reply)
        if sender.messages:
            return Outcome.SPOKE
        if request.reason is Reason.FOLLOW_UP:
            room.thread = None
        return Outcome.CHOSE_SILENCE if draft.silent else Outcome.NOTHING_TO_SEND

    def _turn(self, room: Room, request: Request, trace: Trace) -> Turn:
        new = tuple(request.messages)
        waiting = (message for other in room.requests.values() for message in other.messages)
        history = room.history.before(new, waiting)
        occasion = request.occasion or occasion_for(request.reason)
        return Turn(
            room.chat, trace.scene, trace.at, new, history, request.speaker, occasion=occasion
        )

    async def _spender(self, turn: Turn, request: Request) -> Spender:
        asker = None if request.is_unasked else request.speaker
        return Spender(
            self._parts.character,
            turn.chat,
            asker and asker.number,
            is_operator=turn.is_asked and turn.new[-1].rank is Rank.OPERATOR,
            unasked=request.is_unasked,
            chat_limit=(await self._parts.standings.get(turn.chat)).daily_tokens,
        )

    async def _own_up(
        self,
        error: ModelError | OverBudget,
        request: Request,
        turn: Turn,
        trace: Trace,
        sender: Sender,
    ) -> Outcome:
        sender.commit()
        try:
            await _finish(request, sender)
            waits = turn.is_asked and turn.scene is not Scene.POKED and not sender.messages
            if waits and (line := self._outages.apology(turn, error)):
                await sender.announce(line)
            await sender.open_if_asked()
            said = "\n".join(message.text for message in sender.messages)
            await self._parts.faculties.note_failure(turn, said)
        finally:
            if isinstance(error, ModelError):
                await self._outages.report(error, trace.calls[-1].model, request.outlet)
            elif not request.is_unasked:
                await self._parts.budget.report(error, request.outlet)
        if isinstance(error, OverBudget):
            return Outcome.OVER_BUDGET
        return Outcome.NOTHING_TO_SEND if error.fault is Fault.EMPTY else Outcome.MODEL_FAILED


async def _finish(request: Request, sender: Sender) -> None:
    """Say what has to be said whatever the model did."""
    if line := request.errand.left_to_say("\n".join(each.text for each in sender.bubbles)):
        await sender.announce(line, withheld=False)
    await sender.close()
