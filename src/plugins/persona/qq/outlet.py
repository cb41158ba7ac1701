"""Speaking through one QQ account."""

from collections.abc import Collection
from typing import Any

import nonebot
from nonebot.adapters.onebot.v11 import ActionFailed, MessageSegment, NetworkError
from nonebot.exception import ApiNotAvailable, WebSocketClosed

from persona.core.chat import Chat, Person
from persona.core.log import logger, redact
from persona.core.outlet import Bubble, SendError, SendUnconfirmed
from persona.core.text import shorten
from persona.qq.segments import storable

_ASK_SECONDS = 5


class QqOutlet:
    def __init__(self, number: str, superusers: Collection[str]) -> None:
        self.account = Person(number, "")
        self.logged_in = True
        """As far as the client has said. Its socket can outlive a logout."""
        self._superusers = superusers

    @property
    def connected(self) -> bool:
        return self.account.number in nonebot.get_bots()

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

    async def tell_operators(self, text: str) -> None:
        for number in sorted(self._superusers):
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
    segments = [MessageSegment("reply", {"id": bubble.quotes})] if bubble.quotes else []
    for part in bubble.parts:
        if isinstance(part, str):
            segments.append(MessageSegment.text(part))
        elif can_mention:
            segments += [MessageSegment.at(part.number), MessageSegment.text(" ")]
    return segments
