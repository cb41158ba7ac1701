"""Bringing guests into a chat."""

import asyncio

from persona.character.cast import Role, find_role
from persona.core.errors import PersonaError
from persona.core.home import Home
from persona.operations.commands.order import Command, Order
from persona.operations.theater import EXCHANGE_LINES, SCENE_LINES

_SCENE = ("scene", "一场")
_NO_SCENE = "现在没有别的角色在场。"


async def _invite(order: Order) -> str:
    """It answers with nothing but the lines themselves."""
    order.require_charge()
    guests, rest = await asyncio.to_thread(
        _guests_and_rest, order.parts.home, order.argument.split()
    )
    is_scene = bool(rest) and rest[0].lower() in _SCENE
    lines = SCENE_LINES if is_scene else EXCHANGE_LINES + len(guests) - 1
    if order.standing.is_quiet(order.parts.clock.now()):
        raise PersonaError("这里正安静着", "先 /persona wake")
    await order.services.theater.invite(
        order.engine, guests, order.message, order.outlet, lines, " ".join(rest[is_scene:])
    )
    return ""


def _guests_and_rest(home: Home, words: list[str]) -> tuple[list[Role], list[str]]:
    guests = [find_role(home, next(iter(words), ""))]
    for word in words[1:5]:
        try:
            guests.append(find_role(home, word))
        except PersonaError:
            break
    return guests, words[len(guests) :]


async def _floor(order: Order) -> str:
    scene = order.services.theater.scene(order.chat)
    return "\n".join(scene.floor.describe()) if scene else _NO_SCENE


async def _dismiss(order: Order) -> str:
    order.require_charge()
    return "散场了。" if order.services.theater.dismiss(order.chat) else _NO_SCENE


COMMANDS = (
    Command(
        ("invite", "邀请"), "invite 编号 [scene] [话题] 请别的角色来说两句，或者聊一场", _invite
    ),
    Command(("floor", "场上"), "floor 谁在跟谁说，下一个是谁", _floor),
    Command(("dismiss", "散场"), "dismiss 散场", _dismiss),
)
