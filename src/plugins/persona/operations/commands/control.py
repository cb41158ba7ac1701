"""Commands that show or steer how the character behaves in a chat."""

from datetime import timedelta

from persona.core.errors import PersonaError
from persona.mind.when import read_duration
from persona.operations.commands.order import Command, Order, read_switch
from persona.operations.occasions import KINDS

_USUAL_QUIET = timedelta(hours=1)


async def _status(order: Order) -> str:
    parts, standing, now = order.parts, order.standing, order.parts.clock.now()
    if standing.quiet_until and standing.is_quiet(now):
        state = f"安静到{order.when(standing.quiet_until)}"
    else:
        state = "在睡觉" if order.engine.attention.is_asleep(now) else "醒着"
    greets = "、".join(name for name, kind in KINDS.items() if kind in standing.greets)
    lines = [
        f"{next(iter(parts.files.read().names), '角色')}：{state}",
        f"插话：{'开' if standing.interjects else '关'}" if order.chat.is_group else "",
        f"主动开口：{greets or '关'}",
        f"这里今天用了 {await parts.budget.used_today(order.chat)} token",
        "数据库处在保护模式，现在说的话不会被记住" if parts.database.problem else "",
    ]
    return "\n".join(filter(None, lines))


async def _reset(order: Order) -> str:
    order.require_charge()
    order.services.theater.dismiss(order.chat)
    order.parts.guards.take_for_a_person(order.chat, order.person)
    await order.engine.reset(order.chat)
    return "这段对话清空了，长期记忆还在。"


async def _quiet(order: Order) -> str:
    order.require_charge()
    if not (length := read_duration(order.argument) if order.argument else _USUAL_QUIET):
        raise PersonaError("没看懂要安静多久", "像这样写：/persona quiet 30分钟")
    order.standing.quiet_until = order.parts.clock.now() + length
    order.engine.fall_silent(order.chat)
    until = order.when(order.standing.quiet_until)
    return await order.saved(f"安静到{until}。/persona wake 可以提前叫醒。")


async def _wake(order: Order) -> str:
    order.require_charge()
    order.standing.quiet_until = order.standing.hushed_until = None
    order.parts.guards.take_for_a_person(order.chat, order.person)
    return await order.saved("可以说话了。")


async def _why(order: Order) -> str:
    """Reasons only: the prompt and what was recalled are for the operator's terminal."""
    await order.parts.database.catch_up()
    traces = await order.parts.journal.latest(5, order.chat)
    lines = (f"{order.when(t.at)} {t.reason.meaning}：{t.outcome.meaning}" for t in traces)
    return "\n".join(lines) or "这里还没有任何记录。"


async def _interject(order: Order) -> str:
    if not order.chat.is_group:
        return "插话是群里的事。"
    order.require_charge()
    order.standing.interjects = read_switch(order.argument)
    return await order.saved("以后偶尔会插句话。" if order.standing.interjects else "不插话了。")


COMMANDS = (
    Command(("status", "状态"), "status 现在的状态", _status),
    Command(("why", "为什么"), "why 最近几轮为什么说或没说", _why),
    Command(("reset", "重置"), "reset 清空这段对话，长期记忆保留", _reset),
    Command(("quiet", "安静"), "quiet [30分钟] 安静一阵，默认一小时", _quiet),
    Command(("wake", "醒醒"), "wake 结束安静", _wake),
    Command(("interject", "插话"), "interject on|off 在群里偶尔插话", _interject),
)
