"""A turn from gathering to remembering. Whatever goes wrong inside it ends here."""

from persona.conversation.answer import Answer
from persona.conversation.narrowing import Narrowing
from persona.conversation.outage import Outages
from persona.conversation.parts import Parts
from persona.conversation.prompt import Prompter
from persona.conversation.review import Review
from persona.conversation.room import Request, Room
from persona.conversation.sender import Sender
from persona.core.log import log_failure, logger
from persona.core.outlet import Bubble, Outlet, SendError
from persona.core.trace import Outcome, Trace
from persona.core.turn import Reply, Scene, Turn
from persona.llm.errors import Fault, ModelError


class Turns:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._outages = Outages(parts.clock)

    async def take(self, room: Room, request: Request) -> None:
        parts, new = self._parts, tuple(request.messages)
        waiting = (message for other in room.requests.values() for message in other.messages)
        scene = Scene.GROUP if room.chat.is_group else Scene.PRIVATE
        turn = Turn(
            room.chat,
            scene,
            parts.clock.now(),
            new,
            room.history.before(new, waiting),
            new[-1].speaker,
        )
        trace = Trace(turn.chat, turn.at, scene, request.reason, [message.id for message in new])
        try:
            trace.outcome = await self._run(room, request, turn, trace)
        except SendError as error:
            trace.outcome = Outcome.SEND_FAILED
            logger.warning("{} 的消息没发出去：{}", turn.chat, error)
        except Exception as error:  # noqa: BLE001
            trace.outcome = Outcome.CRASHED
            log_failure(f"{turn.chat} 的这一轮出错了", error)
        finally:
            parts.journal.record(trace, turn.speaker.number)
            logger.info("{} {}：{}", turn.chat, trace.reason.meaning, trace.outcome.meaning)
            if parts.observer:
                parts.observer.finished(trace)

    async def _run(self, room: Room, request: Request, turn: Turn, trace: Trace) -> Outcome:
        parts, outlet = self._parts, request.outlet
        character = parts.files.read()
        trace.account, trace.persona_source = outlet.account.number, character.source
        turn = await parts.faculties.brief(turn)
        sender = Sender(parts, turn, trace, room.history, outlet, request.since)
        answer = Answer(
            parts,
            turn,
            trace,
            prompter=Prompter(character, turn, outlet.account, parts.faculties.marker_guide),
            narrowing=Narrowing(turn, room.history),
            review=Review(
                parts.linter, parts.settings.speech.exempt_phrases, character.locale, turn
            ),
            sender=sender,
        )
        try:
            draft = await answer.give()
        except ModelError as error:
            await self._own_up(error, turn, trace, sender, outlet)
            return Outcome.NOTHING_TO_SEND if error.fault is Fault.EMPTY else Outcome.MODEL_FAILED
        self._outages.answered(turn.chat)
        trace.markers = [marker.name for marker in draft.markers]
        await parts.faculties.absorb(
            turn, Reply("\n".join(m.text for m in sender.messages), tuple(draft.markers))
        )
        if sender.messages:
            return Outcome.SPOKE
        return Outcome.CHOSE_SILENCE if draft.silent else Outcome.NOTHING_TO_SEND

    async def _own_up(
        self, error: ModelError, turn: Turn, trace: Trace, sender: Sender, outlet: Outlet
    ) -> None:
        try:
            unanswered = not sender.messages and any(message.addressed for message in turn.new)
            if unanswered and (line := self._outages.apology(turn.chat, error.fault)):
                await sender.say(Bubble((line,)), withheld=True)
        finally:
            await self._outages.report(error, trace.calls[-1].model, outlet)
