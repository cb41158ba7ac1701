"""Friend requests and group invitations, which wait for a superuser's word."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from persona.conversation.parts import Common
from persona.core.errors import PersonaError
from persona.core.log import logger
from persona.core.outlet import Outlet, SendError
from persona.core.text import one_line, shorten
from persona.store.states import State, States

_VALID_FOR = timedelta(days=7)
_MAX_PENDING = 50


class Invitation(BaseModel):
    kind: Literal["friend", "group"]
    number: str
    """Of the friend-to-be, or of the group."""
    person: str
    ticket: str
    """What the platform knows the request by."""
    account: str
    at: datetime

    def __str__(self) -> str:
        if self.kind == "friend":
            return f"{self.person} 想加好友"
        return f"{self.person} 邀请它进群 {self.number}"


class _Waiting(State):
    key = "invitations"

    invitations: list[Invitation] = []


class Invitations:
    def __init__(self, common: Common, states: States) -> None:
        self._common = common
        self._states = states

    async def receive(self, invitation: Invitation, comment: str, outlet: Outlet) -> None:
        pending = await self.pending()
        is_known = any(each.number == invitation.number for each in pending)
        if invitation.person in self._common.settings.access.block_users:
            return
        if len(pending) >= _MAX_PENDING and not is_known:
            logger.warning("等着处理的申请已有 {} 条，忽略了：{}", _MAX_PENDING, invitation)
            return
        await self._replace(invitation, [invitation])
        if not is_known:
            logger.info("{}", invitation)
            said = f"，留言：{shorten(one_line(comment), 60)}" if comment.strip() else ""
            how = f"/persona accept {invitation.number} 同意，把 accept 换成 refuse 就是拒绝"
            await outlet.tell_operators(f"[qq-persona] {invitation}{said}\n{how}")

    async def pending(self) -> list[Invitation]:
        stored = await self._states.every(_Waiting)
        return [each for _, _, waiting in stored for each in self._fresh(waiting)]

    async def answer(self, number: str, accept: bool) -> None:
        if not (found := next((i for i in await self.pending() if i.number == number), None)):
            raise PersonaError("没有这条申请", "只发 /persona accept 可以看全部")
        if (outlet := self._common.outlets.get(found.account)) is None:
            raise PersonaError(f"收到申请的 QQ {found.account} 没有连着", "连上之后再试")
        try:
            await outlet.answer_request(found.kind, found.ticket, accept)
        except SendError as error:
            raise PersonaError(f"没办成：{error}", "可以直接在 QQ 里处理") from None
        await self._replace(found, [])

    async def _replace(self, old: Invitation, new: list[Invitation]) -> None:
        waiting = await self._states.get(_Waiting, None, old.person)
        waiting.invitations = [i for i in self._fresh(waiting) if i.number != old.number] + new
        if waiting.invitations:
            self._states.put(waiting, None, old.person)
        else:
            self._states.remove(_Waiting, None, old.person)

    def _fresh(self, waiting: _Waiting) -> list[Invitation]:
        now = self._common.clock.now()
        return [each for each in waiting.invitations if now - each.at < _VALID_FOR]
