"""What this process has seen of its turns and traces do not keep. It lives in memory only."""

import contextlib
from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import datetime

from persona.conversation.parts import Parts
from persona.core.errors import StoreError
from persona.core.trace import Outcome, Trace
from persona.llm.errors import Fault
from persona.llm.exchange import Prompt
from persona.speech.display import without_thoughts

_RAW_TURNS = 100
_TROUBLES = 8
_BOUNDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, float("inf"))  # seconds
_FIXES = {
    Outcome.SEND_FAILED: "看看 QQ 是不是掉线、被禁言或者被风控了",
    Outcome.CRASHED: "把日志里的报错发给开发者",
    Outcome.OVER_BUDGET: "明天会恢复，或调大 PERSONA__LIMITS__DAILY_TOKENS 和这个聊天的预算",
}


@dataclass(frozen=True)
class Trouble:
    """One kind of failure, in fixed words: it names no chat and quotes nobody."""

    cause: str
    fix: str
    last: datetime
    times: int


@dataclass
class Timings:
    total: float = 0
    within: dict[float, int] = field(default_factory=lambda: dict.fromkeys(_BOUNDS, 0))
    """How many took no longer than each bound."""

    def add(self, seconds: float) -> None:
        self.total += seconds
        for bound in self.within:
            self.within[bound] += seconds <= bound


class Watch:
    """An `Observer` of the turns."""

    def __init__(self) -> None:
        self.turns: Counter[tuple[str, str]] = Counter()
        self.calls: Counter[str] = Counter()
        self.tokens = Counter(input=0, cached=0, output=0)
        self.blocks: Counter[str] = Counter()
        self.call_seconds, self.first_bubble_seconds = Timings(), Timings()
        self.troubles: deque[Trouble] = deque(maxlen=_TROUBLES)
        """The latest first."""
        self._raw: dict[str, tuple[Parts, Trace, dict[int, str]]] = {}

    def asking(self, prompt: Prompt) -> None:
        """A prompt is rebuilt for display, from what still exists."""

    def drafted(self, parts: Parts, trace: Trace, raw: str) -> None:
        if parts.transcripts.keeps:
            replies = self._raw.setdefault(trace.id, (parts, trace, {}))[2]
            replies[len(trace.calls) - 1] = without_thoughts(raw)
            if len(self._raw) > _RAW_TURNS:
                del self._raw[next(iter(self._raw))]

    def finished(self, trace: Trace) -> None:
        if trace.outcome in (Outcome.ERASED, Outcome.RECALLED):
            self._raw.pop(trace.id, None)
        self.turns[trace.reason.value, trace.outcome.value] += 1
        if trace.first_bubble_seconds is not None:
            self.first_bubble_seconds.add(trace.first_bubble_seconds)
        for call in trace.calls:
            self.calls[str(call.fault or "ok")] += 1
            self.call_seconds.add(call.seconds)
            self.blocks.update(call.findings)
            self.tokens.update(
                input=call.input_tokens, cached=call.cached_tokens, output=call.output_tokens
            )
            if call.fault:
                fault = Fault(call.fault)
                self._note(f"{call.model}：{fault.cause}", fault.fix, trace.at)
        if trace.outcome in _FIXES:
            self._note(trace.outcome.meaning, _FIXES[trace.outcome], trace.at)

    async def raw_replies(self, trace_id: str) -> dict[int, str]:
        """By call. A reply may repeat anything in its prompt, so it goes when any of that does."""
        if trace_id not in self._raw:
            return {}
        parts, trace, replies = self._raw[trace_id]
        ids = {*trace.new, *trace.history, *trace.sent}
        scopes = await parts.memories.scopes(trace.chat)
        messages = await parts.transcripts.with_ids(trace.chat, ids)
        memories = await parts.memories.rows.with_ids(scopes, trace.recalled)
        if messages.keys() == ids and memories.keys() == set(trace.recalled):
            return replies
        self._raw.pop(trace_id, None)
        return {}

    async def sweep(self) -> None:
        """Let go of the replies that may no longer be shown."""
        with contextlib.suppress(StoreError):
            for trace_id in list(self._raw):
                await self.raw_replies(trace_id)

    def _note(self, cause: str, fix: str, at: datetime) -> None:
        same = next((each for each in self.troubles if each.cause == cause), None)
        if same:
            self.troubles.remove(same)
        self.troubles.appendleft(Trouble(cause, fix, at, same.times + 1 if same else 1))
