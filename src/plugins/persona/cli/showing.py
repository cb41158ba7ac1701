"""Prompts and traces, as the terminal shows them."""

from collections import Counter

from persona.cli.terminal import say
from persona.core.trace import Call, Trace
from persona.llm.errors import Fault
from persona.llm.exchange import Prompt
from persona.operations.explain import CHANGES


def show_prompt(prompt: Prompt) -> None:
    for message in prompt:
        say(f"──── {message.role} ────", "yellow")
        say(message.text)
    say(f"──── 共 {sum(len(message.text) for message in prompt)} 字 ────", "yellow")


def show_trace(trace: Trace) -> None:
    rows = [("起因", trace.reason.meaning), ("结果", trace.outcome.meaning)]
    rows += [("重写" if call.rewrite else "调用", _call(call)) for call in trace.calls]
    rows.append(("心里", "；".join(trace.labels)))
    rows.append(("整形", "、".join(CHANGES.get(change, change) for change in trace.changes)))
    rows.append(("标记", "、".join(f"{name}×{n}" for name, n in Counter(trace.markers).items())))
    if trace.first_bubble_seconds is not None:
        rows.append(("首条", f"{trace.first_bubble_seconds:.1f} 秒"))
    for title, text in rows:
        if text:
            say(f"  {title}  {text}", dim=True)


def _call(call: Call) -> str:
    about = "约 " if call.estimated else ""
    facts = [
        call.model,
        f"{call.seconds:.1f} 秒",
        f"输入 {about}{call.input_tokens}（缓存 {call.cached_tokens}）",
        f"输出 {about}{call.output_tokens}",
        f"{call.pictures} 张图" if call.pictures else "",
        call.fault and Fault(call.fault).cause,
        call.findings and f"被拦：{' '.join(call.findings)}",
        call.hints and f"提示：{' '.join(call.hints)}",
    ]
    return "，".join(fact for fact in facts if isinstance(fact, str) and fact)
