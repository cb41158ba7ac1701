"""Setting the avatar on QQ. Only the running bot can, so a command leaves it a request."""

import asyncio
from datetime import datetime, timedelta

from persona.core.errors import PersonaError
from persona.core.home import Home
from persona.core.outlet import Outlet, SendError, SendUnconfirmed
from persona.operations.avatar import picture_for_qq
from persona.operations.troupe import Troupe
from persona.store.states import State

_TO_BE_TAKEN = timedelta(seconds=20)  # after that it is void, so that no later start acts on it
_TO_BE_DONE = timedelta(seconds=90)
_POLL_SECONDS = 0.25


class _Request(State):
    key = "avatar_request"

    member: str = ""
    at: datetime | None = None
    is_taken: bool = False
    faults: dict[str, str] | None = None
    """By account, once it is done. An empty one is a success."""


async def set_on_qq(home: Home, outlet: Outlet) -> None:
    """Raises `PersonaError` unless the QQ client says that it is done."""
    picture = await asyncio.to_thread(picture_for_qq, home)
    try:
        await outlet.set_avatar(picture)
    except SendUnconfirmed as error:
        raise PersonaError(f"不确定头像换没换成：{error}", "到 QQ 里看一眼") from None
    except SendError as error:
        raise PersonaError(f"头像没换成：{error}", "稍后再试，或在 QQ 里手动换") from None


async def ask_running_bot(troupe: Troupe, home: Home) -> dict[str, str]:
    """What went wrong on each account that was tried; nothing, where the avatar is set."""
    clock, database, states = troupe.common.clock, troupe.common.database, troupe.states
    start = clock.now()
    request = _Request(member=home.member, at=start)
    await database.announce_change(states.saving(request, None))
    try:
        while clock.now() - start <= (_TO_BE_DONE if request.is_taken else _TO_BE_TAKEN):
            await clock.sleep(_POLL_SECONDS)
            request = await states.get_afresh(_Request, None)
            if request.faults is not None:
                return request.faults
    finally:
        states.remove(_Request, None)
        await database.announce_change()
    if request.is_taken:
        raise PersonaError("机器人接了换头像的请求，但没有回音", "到 QQ 里看一眼")
    raise PersonaError(
        "QQ 头像没换：机器人没在运行、没连上 QQ，或没有账号在用这个角色",
        "先用 qq-persona run 启动并连上 QQ；也可以在聊天里发 /persona avatar",
    )


class AvatarRequests:
    def __init__(self, troupe: Troupe) -> None:
        self._troupe = troupe

    async def set_avatar_if_asked(self) -> None:
        """On the accounts whose own character it is. Being bound in one chat is not enough."""
        troupe, common = self._troupe, self._troupe.common
        await common.database.look_for_outside_changes()
        request = await troupe.states.get(_Request, None)
        if not request.at or request.is_taken or common.clock.now() - request.at > _TO_BE_TAKEN:
            return
        home = common.home.of(request.member)
        outlets = {
            account: outlet
            for account, outlet in list(common.outlets.items())
            if account.isdecimal() and (await troupe.home_of(account)).member == home.member
        }
        if not outlets or troupe.pinned:
            return
        request = request.model_copy(update={"is_taken": True})
        await common.database.announce_change(troupe.states.saving(request, None))
        request.faults = {}
        for account, outlet in outlets.items():
            try:
                await set_on_qq(home, outlet)
                request.faults[account] = ""
            except PersonaError as error:
                request.faults[account] = str(error)
        await common.database.announce_change(troupe.states.saving(request, None))
