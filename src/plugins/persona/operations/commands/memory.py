"""People's rights over what is remembered of them."""

from persona.core.memory import LASTING, Clarity, Kind
from persona.core.text import shorten
from persona.mind.memory.memories import Following
from persona.operations.commands.order import Command, Order, read_switch
from persona.store.memories import Scope, Selection

_LISTED = 25


async def _memory(order: Order) -> str:
    verb, *rest = order.argument.split() or [""]
    if verb in ("follow", "跟随"):
        following = Following(enabled=read_switch("".join(rest)))
        order.parts.states.put(following, None, order.person)
        if following.enabled:
            return await order.saved(
                "群里记住的关于你的事，以后在你的私聊里也想得起来。反过来不会。"
            )
        return await order.saved("群里的事只留在群里。")
    if problem := order.parts.database.problem:  # it would read as if nothing were kept
        raise problem
    page = max(int(verb), 1) if verb.isdecimal() and len(verb) < 6 else 1
    about_them = Selection(Scope(order.chat), order.person, LASTING - {Kind.DIARY})
    found = await order.parts.memories.rows.select(about_them, _LISTED + 1, (page - 1) * _LISTED)
    lines = []
    for memory in found[:_LISTED]:
        clarity = memory.clarity(order.parts.clock.now())
        remark = "" if clarity is Clarity.CLEAR else f"（{clarity.meaning}）"
        lines.append(f"· {shorten(memory.text, 100)}{remark}")
    lines += [f"还有：/persona memory {page + 1}"] if len(found) > _LISTED else []
    return (
        "\n".join(["在这里记着的关于你的事：", *lines]) if lines else "在这里没有记着关于你的事。"
    )


async def _forget(order: Order) -> str:
    forgetting = order.services.forgetting
    if order.argument.lower() in ("confirm", "确认") and forgetting.confirms(
        order.chat, order.person
    ):
        await forgetting.erase(order.person)
        return "已经抹去了。"
    forgetting.ask(order.chat, order.person)
    return (
        "这会抹去所有聊天里关于你的一切：你的消息、回给你的话、记忆、提醒和交情，找不回来。"
        "确定的话，五分钟内发 /persona forget confirm"
    )


COMMANDS = (
    Command(
        ("memory", "记忆"), "memory [follow on|off] 这里记着你什么；让群里的记忆跟到私聊", _memory
    ),
    Command(("forget", "忘记"), "forget 抹去关于你的一切", _forget),
)
