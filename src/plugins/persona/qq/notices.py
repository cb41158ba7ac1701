"""OneBot's notices and requests, in the shapes that the different clients give them."""

from typing import Any

from nonebot.adapters.onebot.v11 import Event

from persona.app import App
from persona.core.chat import POKE, Chat, Message, Person
from persona.core.text import storable
from persona.operations.invitations import Invitation
from persona.qq.outlet import QqOutlet


async def take_notice(event: Event, outlet: QqOutlet, app: App) -> bool:
    """Whether the character has used it up. Other plugins may want to hear of the rest too."""
    notice: dict[str, Any] = event.model_dump()
    kind, account, desk = notice.get("notice_type"), outlet.account.number, app.desk
    person = str(notice.get("user_id"))
    chat = (
        Chat("group", str(notice["group_id"]))
        if notice.get("group_id")
        else Chat("private", person)
    )
    if kind == "notify" and notice.get("sub_type") == "poke":
        return await _take_poke(notice, chat, outlet, app)
    if kind in ("group_recall", "friend_recall"):
        await desk.recall(chat, str(notice.get("message_id")), outlet, author=person)
    elif kind == "group_ban" and person in (account, "0"):
        seconds = 0 if notice.get("sub_type") == "lift_ban" else int(notice.get("duration") or -1)
        await desk.mute(chat, outlet, seconds, everyone=person == "0")
    elif kind == "group_decrease" and (
        person == account or notice.get("sub_type") in ("kick_me", "disband")
    ):
        await desk.leave(chat, outlet)
    return False


async def take_request(event: Event, outlet: QqOutlet, app: App) -> None:
    request: dict[str, Any] = event.model_dump()
    kind, person = request.get("request_type"), str(request.get("user_id"))
    # A request to join a group that it is in is the business of that group's admins.
    if kind == "friend" or (kind == "group" and request.get("sub_type") == "invite"):
        invitation = Invitation(
            kind=kind,
            number=person if kind == "friend" else str(request.get("group_id")),
            person=person,
            ticket=str(request.get("flag")),
            account=outlet.account.number,
            at=app.parts.clock.now(),
        )
        comment = storable(request.get("comment"))
        await app.desk.services.invitations.receive(invitation, comment, outlet)


async def _take_poke(notice: dict[str, Any], chat: Chat, outlet: QqOutlet, app: App) -> bool:
    # In NapCat's private poke `user_id` is the friend whoever poked, and `sender_id` the poker.
    poker, account = str(notice.get("sender_id") or notice.get("user_id")), outlet.account.number
    if str(notice.get("target_id")) != account or poker == account:
        return False
    now = app.parts.clock.now()
    late = outlet.age_of(notice.get("time"), now) is not None
    message = Message(chat, Person(poker, ""), POKE, now, poke=True, late=late)
    return await app.desk.hear(message, outlet)
