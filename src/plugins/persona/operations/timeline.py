"""A turn with everything that can still be told of it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from persona.conversation.parts import Parts
from persona.core.chat import Chat, Message
from persona.core.memory import Kind, Memory
from persona.core.trace import Trace
from persona.llm.exchange import Prompt
from persona.operations.explain import CHANGES, Explanation, explain, rebuild_prompt
from persona.operations.watch import Watch
from persona.speech.display import THOUGHT

_LORE_LABEL = "设定"


@dataclass(frozen=True)
class Timeline:
    past: Explanation
    memories: list[Memory]
    forgotten: int
    """Recalled then, and since deleted or corrected."""
    thoughts: int
    lore: list[str]
    labels: list[str]
    prompt: Prompt
    raw: dict[int, str]
    changes: list[str]
    markers: Counter[str]


async def timeline(parts: Parts, trace: Trace, watch: Watch) -> Timeline:
    past, scopes = await explain(parts, trace), await parts.memories.scopes(trace.chat)
    recalled = await parts.memories.rows.with_ids(scopes, trace.recalled)
    memories = [each for each in recalled.values() if each.kind is not Kind.THOUGHT]
    return Timeline(
        past=past,
        memories=memories,
        forgotten=len(set(trace.recalled)) - len(recalled),
        thoughts=trace.markers.count(THOUGHT) + len(recalled) - len(memories),
        lore=[label for label in trace.labels if label.startswith(_LORE_LABEL)],
        labels=[label for label in trace.labels if not label.startswith(_LORE_LABEL)],
        prompt=await rebuild_prompt(parts, past) if trace.calls else [],
        raw=await watch.raw_replies(trace.id),
        changes=[CHANGES.get(change, change) for change in trace.changes],
        markers=Counter(name for name in trace.markers if name != THOUGHT),
    )


async def glimpses(parts: Parts, traces: Sequence[Trace]) -> list[Explanation]:
    """For a list: without the history, and with one query for each chat."""
    wanted: defaultdict[Chat, list[str]] = defaultdict(list)
    for trace in traces:
        wanted[trace.chat] += [*trace.new, *trace.sent]
    found: dict[str, Message] = {}
    for chat, ids in wanted.items():
        found |= await parts.transcripts.with_ids(chat, ids)
    return [
        Explanation(
            trace,
            tuple(found[each] for each in trace.new if each in found),
            tuple(found[each] for each in trace.sent if each in found),
            (),
        )
        for trace in traces
    ]
