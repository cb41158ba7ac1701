"""The author's note, set from a chat."""

from persona.core.chat import Rank
from persona.operations.commands.order import Command, Order

_CLEARING = ("clear", "off", "清除", "清空", "删除")


async def _note(order: Order) -> str:
    order.require_charge()
    if not order.parts.settings.has("lore"):
        return "世界书和备注被机器人的管理员关掉了。"
    notes, text = order.parts.lore.notes, order.argument.strip()
    note = await notes.get(order.chat)
    if note.text and not note.typed_in_chat and order.message.rank is not Rank.OPERATOR:
        return "这里的备注是机器人的管理员写的，只有管理员能看和改。"
    if not text:
        return f"这里的备注：{note.text}" if note.text else "这里还没有备注。"
    if text.lower() in _CLEARING:
        notes.put(order.chat, "", typed_in_chat=True)
        return await order.saved("备注清除了。")
    notes.put(order.chat, text, typed_in_chat=True)
    return await order.saved("备注记下了，之后每次回复都会参考。")


COMMANDS = (Command(("note", "备注"), "note [内容|clear] 给这个聊天留一条背景备注", _note),)
