"""Choosing who speaks in a chat."""

import asyncio

from persona.character.cast import find_role, roles
from persona.operations.commands.order import Command, Order

_UNBIND = ("default", "默认")


async def _use(order: Order) -> str:
    home, troupe = order.parts.home, order.services.troupe
    if not order.argument:
        everyone = await asyncio.to_thread(roles, home)
        return "\n".join(f"{role}{' ← 现在' if role.home == home else ''}" for role in everyone)
    order.require_charge()
    is_unbound = order.argument.lower() in _UNBIND
    role = None if is_unbound else await asyncio.to_thread(find_role, home, order.argument)
    order.services.theater.dismiss(order.chat)
    await troupe.bind_chat(order.chat, role)
    await troupe.engine_for(order.chat, order.outlet.account.number)
    return f"这里换成 {role} 了。" if role else "这里用回默认的角色了。"


COMMANDS = (Command(("use", "换人"), "use [编号或名字] 看有哪些角色，或者换一个", _use),)
