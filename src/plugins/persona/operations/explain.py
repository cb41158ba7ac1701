"""Past and imagined turns, put together again for the operator to read."""

from dataclasses import dataclass, replace

from persona.character import Character
from persona.conversation.parts import Parts
from persona.conversation.prompt import Prompter, for_display, occasion_for
from persona.core.chat import POKE, Chat, Message, Person
from persona.core.trace import Reason, Trace
from persona.core.turn import Scene, Turn
from persona.llm.exchange import Prompt

CHANGES = {
    "reasoning": "去掉思考过程",
    "name_prefix": "去掉名字前缀",
    "other_speaker": "去掉替别人写的话",
    "prompt_label": "去掉抄来的提示词",
    "picture": "去掉对图片的描述",
    "stage_direction": "去掉动作描写",
    "markdown": "去掉 Markdown 符号",
    "period": "去掉句号",
    "joined": "合并过多的消息",
    "cut_off": "截断",
}
_EXAMPLES = {
    Scene.PRIVATE: ("在干嘛", Reason.PRIVATE),
    Scene.GROUP: ("@你 在干嘛", Reason.MENTIONED),
    Scene.POKED: (POKE, Reason.POKED),
    Scene.UNPROMPTED: ("", Reason.GREETING),
}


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
    """Prompts are not stored, so this one has the files and the mood as they are now.

    There is none once the messages that it answered are gone, or for a line in a scene, whose
    speaker and direction the trace does not have.
    """
    trace, speaker = past.trace, past.new[-1].speaker if past.new else None
    if trace.reason is Reason.THEATER or (trace.new and not past.new):
        return []
    turn = Turn(trace.chat, trace.scene, trace.at, past.new, past.history, speaker)
    turn = replace(turn, recalled_then=tuple(trace.recalled))
    return await _prompt(parts, turn, trace.reason, Person(trace.account, ""))


async def preview_prompt(parts: Parts, scene: Scene, unsaved: Character | None = None) -> Prompt:
    chat, now = Chat("private" if scene is Scene.PRIVATE else "group", "preview"), parts.clock.now()
    text, reason = _EXAMPLES[scene]
    speaker = Person("preview", "阿青") if text else None
    new = (Message(chat, speaker, text, now, addressed=True),) if speaker else ()
    turn = Turn(chat, scene, now, new, (), speaker, recalled_then=())
    return await _prompt(parts, turn, reason, Person("", ""), unsaved)


async def _prompt(
    parts: Parts, turn: Turn, reason: Reason, account: Person, unsaved: Character | None = None
) -> Prompt:
    character = unsaved or parts.files.read()
    occasion = occasion_for(reason) if turn.new else f"（{reason.meaning}，你主动开口。）"
    turn = await parts.faculties.brief(
        replace(turn, portrait=character.portrait, occasion=occasion)
    )
    prompter = Prompter(character, turn, account, parts.faculties.marker_guide)
    return for_display(prompter.build(turn.history))
