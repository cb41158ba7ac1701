"""A turn that is sent nowhere and leaves no memory, for whoever wants only its words."""

from dataclasses import dataclass, replace

from persona.conversation.answer import Answer
from persona.conversation.budget import OverBudget, Spender
from persona.conversation.faculties import Faculties
from persona.conversation.history import History
from persona.conversation.parts import Parts
from persona.conversation.prompt import Prompter
from persona.conversation.request import Request
from persona.conversation.room import Room
from persona.conversation.sender import Sender
from persona.core.chat import Chat, Person
from persona.core.outlet import Bubble, Outlet, SendError
from persona.core.trace import Outcome, Reason, Trace
from persona.core.turn import Brief, Scene, Turn
from persona.llm.errors import ModelError
from persona.store.transcripts import Transcripts


@dataclass(frozen=True)
class Rehearsal:
    bubbles: list[Bubble]
    trace: Trace
    opening: list[str]
    """What the engine would have said first."""
    failure: ModelError | OverBudget | None = None


class _Wings(Outlet):
    """An outlet that nobody hears."""

    account = Person("", "")
    ready = True

    async def send(self, chat: Chat, bubble: Bubble) -> str | None:
        return None

    async def set_avatar(self, picture: bytes) -> None:
        raise SendError("这里没有 QQ")

    async def tell_operators(self, text: str) -> None:
        """Whoever asked for the rehearsal is handed its failure."""


async def rehearse(
    parts: Parts, turn: Turn, reason: Reason, spender: Spender, *, on_stage: int = 0
) -> Rehearsal:
    """`on_stage` is a limit on sentences, with which any chat reads as a group."""
    character, now = parts.files.read(), parts.clock.monotonic()
    turn = await parts.faculties.brief(replace(turn, portrait=character.portrait))
    trace = Trace(turn.chat, turn.at, turn.scene, reason, [message.id for message in turn.new])
    opening = [line for brief in turn.briefs for line in brief.say_first]
    limit = Brief(max_sentences=on_stage or None, no_sticker=True, no_early_bubble=True)
    turn = replace(turn, briefs=(*turn.briefs, limit))
    shown = (
        replace(turn, chat=Chat("group", turn.chat.number), scene=Scene.GROUP) if on_stage else turn
    )
    prompter = Prompter(
        character, shown, _Wings.account, [] if on_stage else parts.faculties.marker_guide
    )

    parts = _without_effects(parts)
    room = Room(turn.chat, History(parts.transcripts, [*turn.history, *turn.new]))
    request = Request("", reason, _Wings(), now, now, turn.speaker)
    sender = Sender(parts, room, request, turn, trace)
    answer = Answer(parts, room, turn, trace, prompter=prompter, sender=sender, spender=spender)
    try:
        draft = await answer.give()
    except (ModelError, OverBudget) as failure:
        trace.outcome = (
            Outcome.OVER_BUDGET if isinstance(failure, OverBudget) else Outcome.MODEL_FAILED
        )
        return Rehearsal([], trace, opening, failure)
    trace.sent, trace.markers = [], [marker.name for marker in draft.markers]
    silence = Outcome.CHOSE_SILENCE if draft.silent else Outcome.NOTHING_TO_SEND
    trace.outcome = Outcome.SPOKE if sender.bubbles else silence
    return Rehearsal(sender.bubbles, trace, opening)


def _without_effects(parts: Parts) -> Parts:
    return replace(
        parts,
        settings=parts.settings.model_copy(update={"pace": 0}),
        faculties=Faculties([each for each in parts.faculties.members if not each.promises]),
        transcripts=Transcripts(parts.database, parts.character, keeps=False),
    )
