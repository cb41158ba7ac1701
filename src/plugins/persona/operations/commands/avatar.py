"""`/persona avatar`. It only reads the picture: no chat writes to the character's folder."""

from persona.operations.commands.order import Command, Order
from persona.operations.qq_avatar import set_on_qq


async def _avatar(order: Order) -> str:
    await set_on_qq(order.parts.home, order.outlet)
    return "头像换好了，别人那里可能要过一会儿才刷新。"


COMMANDS = (
    Command(("avatar", "头像"), "avatar 把 QQ 头像换成这个角色的", _avatar, for_operators=True),
)
