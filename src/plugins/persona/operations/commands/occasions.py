"""Commands about speaking first: greetings, dates, weather and reminders."""

from persona.core.errors import PersonaError
from persona.core.text import one_line, shorten
from persona.mind.calendar import read_anniversary
from persona.operations.commands.order import Command, Order, read_switch
from persona.operations.occasions import KINDS, City, Dates

_MAX_DATES = 10
_OFF = ("off", "关", "删除")


async def _greet(order: Order) -> str:
    order.require_charge()
    switch, *names = order.argument.split() or [""]
    turn_on = read_switch(switch)
    if any(name not in KINDS for name in names):
        raise PersonaError("不认识这种主动开口", f"可选的有 {'、'.join(KINDS)}")
    kinds, standing = {KINDS[name] for name in names or KINDS}, order.standing
    standing.greets = standing.greets | kinds if turn_on else standing.greets - kinds
    if turn_on:
        standing.unanswered_greeting_at, standing.addressed_at = None, order.parts.clock.now()
    on = "、".join(name for name, kind in KINDS.items() if kind in standing.greets)
    return await order.saved(f"会主动开口的时候：{on}。" if on else "不会再主动开口了。")


async def _date(order: Order) -> str:
    """A person's own dates, so anyone may set them."""
    dates = await order.parts.states.get(Dates, order.chat, order.person)
    if not order.argument:
        listed = (f"{label}：{day}" for label, day in dates.days.items())
        return "\n".join(listed) or "还没有记你的日子。像这样写：/persona date 生日 3月14日"
    label, _, written = one_line(order.argument).partition(" ")
    label = shorten(label, 16)
    if written.lower() in _OFF:
        answer = "删掉了。" if dates.days.pop(label, None) else "没有记过这个日子。"
    elif not (day := read_anniversary(written)):
        raise PersonaError("没看懂日期", "像这样写：/persona date 生日 3月14日，或者 农历八月十五")
    elif label not in dates.days and len(dates.days) >= _MAX_DATES:
        raise PersonaError(f"最多记 {_MAX_DATES} 个日子", "先用 /persona date 名字 off 删掉一个")
    else:
        dates.name, dates.days[label] = order.message.speaker.name, str(day)
        answer = f"记下了：{day}。{_needs(order, '纪念日')}"
    order.parts.states.put(dates, order.chat, order.person)
    return await order.saved(answer)


async def _city(order: Order) -> str:
    order.require_charge()
    if order.argument.lower() in _OFF:
        order.parts.states.remove(City, order.chat)
        return await order.saved("不看天气了。")
    if not (place := order.argument and await order.services.weather.locate(order.argument)):
        raise PersonaError("没找到这个城市", "像这样写：/persona city 杭州")
    order.parts.states.put(City(place=place), order.chat)
    return await order.saved(
        f"会留意{place.name}的天气（数据来自 Open-Meteo）。{_needs(order, '天气')}"
    )


def _needs(order: Order, name: str) -> str:
    return "" if KINDS[name] in order.standing.greets else f"还要打开：/persona greet on {name}"


async def _reminders(order: Order) -> str:
    pending = await order.parts.reminders.pending(order.chat)
    own = [reminder for reminder in pending if reminder.person.number == order.person]
    if not order.argument:
        lines = (f"{n}. {order.when(each.due)} {each.text}" for n, each in enumerate(own, 1))
        return "\n".join(lines) or "你在这里没有提醒。"
    verb, *number = order.argument.split()
    numbered = {str(n): reminder for n, reminder in enumerate(own, 1)}
    if verb not in ("cancel", "取消") or not (chosen := numbered.get("".join(number))):
        raise PersonaError(
            "没有这条提醒", "用 /persona reminders 看序号，再 /persona reminders cancel 1"
        )
    await order.parts.reminders.take(chosen)
    return f"取消了：{chosen.text}"


COMMANDS = (
    Command(("greet", "greetings", "主动"), f"greet on|off [{' '.join(KINDS)}] 主动开口", _greet),
    Command(("date", "日子"), "date [生日 3月14日] 你的生日和纪念日", _date),
    Command(("city", "城市"), "city 杭州 留意这里的天气", _city),
    Command(("reminders", "提醒"), "reminders [cancel 1] 你的提醒", _reminders),
)
