"""Speaking through one QQ account."""

import base64
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

import nonebot
from nonebot.adapters.onebot.v11 import ActionFailed, MessageSegment, NetworkError
from nonebot.exception import ApiNotAvailable, WebSocketClosed

from persona.core.chat import Chat, Person
from persona.core.log import logger, redact
from persona.core.outlet import Bubble, SendError, SendUnconfirmed
from persona.core.text import shorten, storable

_ASK_SECONDS = 5
_STALE_SECONDS = 5 * 60
_PLAUSIBLE_TIME = 10**9
_OLDEST_BACKLOG = timedelta(days=30)
"""A message that claims to be older has a wrong stamp, and must not go unanswered for it."""


class QqOutlet:
    def __init__(self, number: str, superusers: Collection[str]) -> None:
        self.account = Person(number, "")
        self.logged_in = True
        """As far as the client has said. Its socket can outlive a logout."""
        self.superusers = superusers
        self._skew = 0.0

    @property
    def connected(self) -> bool:
        return self.account.number in nonebot.get_bots()

    @property
    def ready(self) -> bool:
        return self.connected and self.logged_in

    def set_clock(self, client_time: int, now: datetime) -> None:
        """A machine whose clock runs ahead must not take every message for an old one."""
        self._skew = max(now.timestamp() - client_time, 0) if client_time > _PLAUSIBLE_TIME else 0

    def age_of(self, event_time: object, now: datetime) -> timedelta | None:
        """How old an event is, if it is too old to be answered."""
        if not isinstance(event_time, int) or event_time < _PLAUSIBLE_TIME:
            return None
        age = now.timestamp() - self._skew - event_time
        is_backlog = _STALE_SECONDS < age < _OLDEST_BACKLOG.total_seconds()
        return timedelta(seconds=age) if is_backlog else None

    async def learn_name(self) -> None:
        if nickname := storable((await self.ask("get_login_info")).get("nickname")):
            self.account = Person(self.account.number, nickname)

    async def send(self, chat: Chat, bubble: Bubble) -> str | None:
        message = _segments(bubble, can_mention=chat.is_group)
        if chat.is_group:
            receipt = await self._call("send_group_msg", group_id=int(chat.number), message=message)
        else:
            # Given a group's id too, NapCat posts to that group if it cannot find the person.
            receipt = await self._call(
                "send_private_msg", user_id=int(chat.number), message=message
            )
        return str(receipt["message_id"]) if "message_id" in receipt else None

    async def poke(self, chat: Chat, person: Person) -> bool:
        target = {"user_id": int(person.number)}
        target |= {"group_id": int(chat.number)} if chat.is_group else {}
        for action in ("group_poke" if chat.is_group else "friend_poke", "send_poke"):
            try:
                await self._call(action, _timeout=_ASK_SECONDS, **target)
            except SendUnconfirmed:
                pass
            except SendError:
                continue
            return True
        return False

    async def answer_request(self, kind: str, ticket: str, accept: bool) -> None:
        invitation = {"sub_type": "invite", "type": "invite"} if kind == "group" else {}
        await self._call(f"set_{kind}_add_request", flag=ticket, approve=accept, **invitation)

    async def set_avatar(self, picture: bytes) -> None:
        # Not in OneBot 11, but NapCat, LLOneBot and Lagrange agree on it.
        await self._call("set_qq_avatar", file="base64://" + base64.b64encode(picture).decode())

    async def transcribe(self, message_id: int) -> str:
        for action in ("fetch_ptt_text", "voice_msg_to_text"):  # NapCat's, then LLOneBot's
            if text := (await self.ask(action, message_id=message_id)).get("text"):
                return str(text)
        return ""

    async def tell_operators(self, text: str) -> None:
        for number in sorted(self.superusers):
            try:
                await self.send(Chat("private", number), Bubble((redact(text),)))
            except SendError as error:
                logger.warning("没能通知管理员 {}：{}", number, error)

    async def ask(self, action: str, **parameters: Any) -> dict[str, Any]:
        """For what is only nice to know: empty if the client cannot or will not tell."""
        try:
            return await self._call(action, _timeout=_ASK_SECONDS, **parameters)
        except SendError as error:
            logger.debug("{} 没有结果：{}", action, error)
            return {}

    async def _call(self, action: str, **parameters: Any) -> dict[str, Any]:
        # Looked up each time, because a reconnect makes a new one.
        if (bot := nonebot.get_bots().get(self.account.number)) is None:
            raise SendError("QQ 客户端没有连着")
        try:
            result = await bot.call_api(action, **parameters)
        except NetworkError:
            raise SendUnconfirmed("等回执超时") from None
        except ActionFailed as error:
            said = storable(error.info.get("wording") or error.info.get("message"))
            if "timeout" in said.lower():
                raise SendUnconfirmed("QQ 客户端等回执超时") from None
            cause = f"QQ 客户端拒绝了（{error.info.get('retcode')} {shorten(said, 80)}）"
            raise SendError(cause) from None
        except (ApiNotAvailable, WebSocketClosed, RuntimeError, OSError):
            raise SendError("和 QQ 客户端的连接断了") from None
        return result if isinstance(result, dict) else {}


def _segments(bubble: Bubble, *, can_mention: bool) -> list[MessageSegment]:
    """Always segments: a client would read a plain string as CQ code."""
    if bubble.sticker:
        # The bytes and not a path, since the client may be in another container.
        file = "base64://" + base64.b64encode(bubble.sticker.content).decode()
        flags = {"sub_type": 1, "subType": 1}  # NapCat's spelling, and the others'
        return [MessageSegment("image", {"file": file, "summary": "[动画表情]", **flags})]
    segments = [MessageSegment("reply", {"id": bubble.quotes})] if bubble.quotes else []
    for part in bubble.parts:
        if isinstance(part, str):
            segments.append(MessageSegment.text(part))
        elif not part.number.isdecimal():  # a guest character, which has no account
            segments.append(MessageSegment.text(f"@{part.name} "))
        elif can_mention:
            segments += [MessageSegment.at(part.number), MessageSegment.text(" ")]
    return segments
