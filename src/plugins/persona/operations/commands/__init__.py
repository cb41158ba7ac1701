"""`/persona …` in a chat. Commands never enter the history."""

import re
from difflib import get_close_matches

from persona.conversation.engine import Engine
from persona.core.chat import Message, Rank
from persona.core.errors import PersonaError
from persona.core.log import logger
from persona.core.outlet import Bubble, Outlet, SendError
from persona.core.text import shorten
from persona.operations.commands import (
    avatar,
    cast,
    clinic,
    control,
    invitations,
    memory,
    notes,
    occasions,
    teaching,
    theater,
)
from persona.operations.commands.order import Command, Order, Services

_COMMANDS = (
    *control.COMMANDS,
    *memory.COMMANDS,
    *cast.COMMANDS,
    *theater.COMMANDS,
    *notes.COMMANDS,
    *occasions.COMMANDS,
    *clinic.COMMANDS,
    *teaching.COMMANDS,
    *invitations.COMMANDS,
    *avatar.COMMANDS,
)
_BY_NAME = {name: command for command in _COMMANDS for name in command.names}
_PREFIX = re.compile(r"[/／]persona(?![A-Za-z0-9_])\s*", re.I)
_A_MINUTE = 20
_LONGEST_ANSWER = 3000


def command_text(message: Message, account: str) -> str | None:
    """What follows `/persona`, if the message is a command and not for another bot."""
    if "persona" not in message.text.lower():
        return None
    text = re.sub(rf"@{account}(?!\d)", " ", message.text).strip()
    prefix = _PREFIX.match(text)
    return text[prefix.end() :] if prefix else None


async def obey(
    text: str, message: Message, outlet: Outlet, engine: Engine, services: Services
) -> None:
    parts = engine.parts
    if (room := await engine.admit(message, outlet)) is None or message.late:
        return
    if not parts.guards.admit_aside("command", message.speaker.number, _A_MINUTE):
        return
    async with room.remembering:  # so that it finds what the last reply noted
        pass
    await parts.database.look_for_outside_changes()
    standing = await engine.standing(message.chat, outlet)
    name, *rest = text.split(maxsplit=1) or ["help"]
    order = Order("".join(rest), message, outlet, engine, standing, services)
    try:
        answer = await _carry_out(name.lower(), order)
    except PersonaError as error:
        answer = str(error)
    if answer and not standing.is_muted(parts.clock.now()):
        try:
            await outlet.send(message.chat, Bubble((shorten(answer, _LONGEST_ANSWER),)))
        except SendError as error:
            logger.warning("{} 里一条命令的回答没发出去：{}", message.chat, error)


async def _carry_out(name: str, order: Order) -> str:
    if name in ("help", "帮助"):
        is_operator = order.message.rank is Rank.OPERATOR
        shown = (each for each in _COMMANDS if is_operator or not each.for_operators)
        return "\n".join(f"/persona {each.usage}" for each in shown)
    if (command := _BY_NAME.get(name)) is None:
        nearest = get_close_matches(name[:20], _BY_NAME, n=1)
        return (
            f"是不是想说 /persona {nearest[0]}？" if nearest else "没有这个命令，看看 /persona help"
        )
    return await _run(command, order)


async def _run(command: Command, order: Order) -> str:
    if command.for_operators and order.message.rank is not Rank.OPERATOR:
        return "这个命令只有机器人的管理员能用。"
    return await command.run(order)
