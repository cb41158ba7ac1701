"""`/persona clinic`."""

import re

from persona.conversation.budget import OverBudget, Spender
from persona.core.chat import Rank
from persona.core.errors import PersonaError
from persona.operations.clinic import examine, remember
from persona.operations.commands.order import Command, Order

_A_MINUTE = 4
_REMEMBER = re.compile(r"(?:记住|記住|--remember)\s")


async def _clinic(order: Order) -> str:
    parts = order.parts
    if order.chat.is_group:
        raise PersonaError("贴来的聊天不适合让全群看到", "私聊我再用这个命令")
    if not parts.guards.admit_aside("clinic", order.person, _A_MINUTE):
        raise PersonaError("问得太快了", "过一分钟再来")
    spender = Spender(
        parts.character,
        order.chat,
        order.person,
        is_operator=order.message.rank is Rank.OPERATOR,
        chat_limit=order.standing.daily_tokens,
    )
    keep = _REMEMBER.match(order.argument)
    try:
        opinion = await examine(parts, order.argument[keep.end() if keep else 0 :], spender)
    except OverBudget as error:
        raise PersonaError("今天的额度用完了", "明天再来") from error
    lines = ["（语气诊所，不是角色在说话）", str(opinion)]
    if keep:
        lines.append(await remember(parts, opinion, order.chat, order.message.speaker))
    return "\n".join(lines)


COMMANDS = (
    Command(("clinic", "诊所"), "clinic [记住] 一段聊天 看看语气，换个说法（限私聊）", _clinic),
)
