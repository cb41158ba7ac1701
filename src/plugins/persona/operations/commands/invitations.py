"""Commands that answer friend requests and group invitations."""

from functools import partial

from persona.operations.commands.order import Command, Order


async def _answer(order: Order, *, accept: bool) -> str:
    invitations = order.services.invitations
    if not order.argument:
        if order.chat.is_group:
            return "在私聊里看，这里别人也看得到。"
        return "\n".join(map(str, await invitations.pending())) or "没有等着处理的申请。"
    await invitations.answer(order.argument.strip(), accept)
    return "同意了。" if accept else "拒绝了。"


COMMANDS = (
    Command(
        ("accept", "同意"), "accept [号码] 同意加好友或进群", partial(_answer, accept=True), True
    ),
    Command(("refuse", "拒绝"), "refuse [号码] 拒绝", partial(_answer, accept=False), True),
)
