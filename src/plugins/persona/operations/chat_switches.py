"""One chat's switches, quiet hours and budget, as the operator sets them."""

import unicodedata
from collections.abc import Collection
from datetime import timedelta

from persona.conversation.engine import Engine
from persona.conversation.parts import Parts
from persona.conversation.standing import Standing
from persona.core.chat import Chat
from persona.core.errors import PersonaError
from persona.core.hours import Hours
from persona.operations.occasions import KINDS

_MOST_DIGITS = 12


async def set_switches(
    parts: Parts,
    chat: Chat,
    *,
    interjects: bool,
    greets: Collection[str],
    quiet_hours: str,
    daily_tokens: str,
) -> None:
    """Blank hours or tokens mean the general setting. Bad input changes nothing."""
    hours, tokens = _hours(quiet_hours), _tokens(daily_tokens)
    standing = await parts.states.get(Standing, chat)
    kinds = {kind for name, kind in KINDS.items() if name in greets}
    if kinds - standing.greets:
        standing.unanswered_greeting_at, standing.addressed_at = None, parts.clock.now()
    standing.interjects, standing.greets = interjects and chat.is_group, kinds
    standing.quiet_hours, standing.daily_tokens = hours, tokens
    await _keep(parts, chat, standing)


async def quieten(engine: Engine, chat: Chat, length: timedelta) -> None:
    """No length wakes it."""
    parts = engine.parts
    standing = await parts.states.get(Standing, chat)
    if length:
        standing.quiet_until = parts.clock.now() + length
        engine.fall_silent(chat)
    else:
        standing.quiet_until = standing.hushed_until = None
    await _keep(parts, chat, standing)


async def _keep(parts: Parts, chat: Chat, standing: Standing) -> None:
    parts.standings.put(chat, standing)
    await parts.database.announce_change()


def _hours(text: str) -> Hours | None:
    try:
        return Hours.parse(text) if text.strip() else None
    except ValueError as error:
        raise PersonaError("没看懂免打扰时段", str(error)) from None


def _tokens(text: str) -> int | None:
    digits = "".join(unicodedata.normalize("NFKC", text).replace(",", "").split())
    if digits and not (digits.isdecimal() and len(digits) <= _MOST_DIGITS):
        raise PersonaError("没看懂预算", "写一个整数，比如 200000；不单独限制就留空")
    return int(digits) if digits else None
