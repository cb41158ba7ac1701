"""`/persona correct` and `/persona evidence`."""

import re

from persona.core.errors import PersonaError
from persona.mind.objections import unquoted, wording
from persona.operations.commands.order import Command, Order
from persona.operations.proposals import MEMORY, propose
from persona.operations.teaching import Line, line_meant, may_teach

_ARROW = re.compile("→|->|=>")
_SECTIONS = {"身份": "persona", "背景": "persona", "性格": "persona", "说话": "style"}


def _require_teacher(order: Order) -> None:
    if not may_teach(order.parts, order.message):
        raise PersonaError("你还不能教 ta", "请机器人的管理员把你加进 PERSONA__ACCESS__TEACHERS")


async def _correct(order: Order) -> str:
    _require_teacher(order)
    parts, teaching, text = order.parts, order.services.teaching, order.argument.strip()
    if not parts.settings.has("corrections"):
        return "纠正被机器人的管理员关掉了。"
    if text.lower() in ("undo", "撤销"):
        return await teaching.undo(parts, order.message)
    said, *better = _ARROW.split(text, maxsplit=1)
    line: Line | None
    if better and said.strip() and not order.message.quote:
        line = Line(unquoted(said))
    else:
        line = await line_meant(parts, await order.engine.rooms.enter(order.chat), order.message)
    if line is None:
        raise PersonaError("不知道要纠正哪一句", "引用 ta 的那句话，或者写成 原话→更好的说法")
    who = parts.files.read().portrait
    improved = wording(better[0] if better else text, who.names, who.identity)
    return await teaching.correct(parts, order.message, line, improved)


async def _evidence(order: Order) -> str:
    _require_teacher(order)
    line, file, section = order.argument.strip(), MEMORY, ""
    label, *rest = re.split(r"[\s:：]+", line, maxsplit=1)
    if rest and label in _SECTIONS:
        line, file = rest[0], _SECTIONS[label]
        section = label if file == "persona" else ""
    if not line:
        raise PersonaError("还没写要补充什么", "像这样：/persona evidence 她每年冬至都包饺子")
    why = "聊天里补充的材料。采用后所有聊天都会用到"
    proposal = await propose(order.parts, file, section, line, why, str(order.chat), order.person)
    return f"（收到了，编号 {proposal.id}。管理员采用后会加进{proposal.place}。）"


COMMANDS = (
    Command(("correct", "纠正"), "correct [更好的说法|undo] 纠正 ta 刚说的或你引用的话", _correct),
    Command(("evidence", "补充"), "evidence [身份|背景|性格|说话] 内容 补充 ta 的事", _evidence),
)
