"""Past and imagined turns, put together again for the operator to read."""

from dataclasses import dataclass

from persona.character import Character
from persona.conversation.faculties import Faculties
from persona.conversation.parts import Parts
from persona.conversation.prompt import Prompter
from persona.core.chat import Chat, Message, Person
from persona.core.clock import Clock
from persona.core.trace import Trace
from persona.core.turn import Scene, Turn
from persona.llm.exchange import Prompt


@dataclass(frozen=True)
class Explanation:
    """A trace with the messages that it refers to, as far as they still exist."""

    trace: Trace
    new: tuple[Message, ...]
    sent: tuple[Message, ...]
    history: tuple[Message, ...]


async def explain(parts: Parts, trace: Trace) -> Explanation:
    found = await parts.transcripts.with_ids(trace.chat, [*trace.new, *trace.sent, *trace.history])

    def existing(ids: list[str]) -> tuple[Message, ...]:
        return tuple(found[each] for each in ids if each in found)

    return Explanation(trace, existing(trace.new), existing(trace.sent), existing(trace.history))


async def rebuild_prompt(parts: Parts, past: Explanation) -> Prompt:
    """Prompts are not stored, so this one has the character's files as they are now."""
    trace = past.trace
    turn = Turn(trace.chat, trace.scene, trace.at, past.new, past.history, past.new[-1].speaker)
    return await _prompt(parts.files.read(), parts.faculties, turn, Person(trace.account, ""))


async def preview_prompt(
    character: Character, faculties: Faculties, scene: Scene, clock: Clock
) -> Prompt:
    chat = Chat("private" if scene is Scene.PRIVATE else "group", "preview")
    text = "@你 在干嘛" if chat.is_group else "在干嘛"
    message = Message(chat, Person("preview", "阿青"), text, clock.now(), addressed=True)
    turn = Turn(chat, scene, clock.now(), (message,), (), message.speaker)
    return await _prompt(character, faculties, turn, Person("", ""))


async def _prompt(
    character: Character, faculties: Faculties, turn: Turn, account: Person
) -> Prompt:
    turn = await faculties.brief(turn)
    return Prompter(character, turn, account, faculties.marker_guide).build(turn.history)
