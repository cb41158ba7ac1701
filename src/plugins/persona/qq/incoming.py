"""A OneBot message event as the engine's `Message`."""

from collections.abc import Iterable
from datetime import datetime

from nonebot.adapters.onebot.v11 import GroupMessageEvent, MessageEvent, MessageSegment
from nonebot.adapters.onebot.v11.event import Sender

from persona.core.chat import Chat, Message, Person, Quote, Rank
from persona.core.text import storable
from persona.qq.outlet import QqOutlet
from persona.qq.segments import Segment, read_segments


async def read_message(event: MessageEvent, outlet: QqOutlet, now: datetime) -> Message:
    account = outlet.account.number
    if isinstance(event, GroupMessageEvent):
        chat = Chat("group", str(event.group_id))
    else:  # a temporary session too, although it names the group that it began in
        chat = Chat("private", str(event.user_id))
    # Not `event.message`: the adapter has cut the mention and the nickname out of that.
    segments = _plain(event.original_message)
    if not chat.is_group:
        segments = await _with_forwards(segments, outlet)
    age = outlet.age_of(event.time, now)
    if age is None:
        segments = await _with_speech(segments, event.message_id, outlet)
    content = read_segments(segments, account)
    quote = Quote(content.quoted_id) if content.quoted_id else None
    if quote and event.reply and event.reply.sender.user_id is not None:
        quoted = [segment for segment in _plain(event.reply.message) if segment[0] != "at"]
        if account in content.mentions:
            quoted = await _with_forwards(quoted, outlet)
        speaker = _person(event.reply.sender.user_id, event.reply.sender)
        said = read_segments(quoted, account)
        quote = Quote(quote.platform_id, speaker, said.text, tuple(said.pictures))
    return Message(
        chat,
        _person(event.user_id, event.sender),
        content.text,
        now - age if age else now,
        platform_id=str(event.message_id),
        quote=quote,
        mentions=tuple(content.mentions),
        pictures=tuple(content.pictures),
        rank=_rank(event, outlet),
        late=age is not None,
    )


def _plain(segments: Iterable[MessageSegment]) -> list[Segment]:
    return [(segment.type, segment.data) for segment in segments]


def _person(number: int, sender: Sender) -> Person:
    return Person(str(number), storable(sender.card).strip() or storable(sender.nickname).strip())


async def _with_forwards(segments: list[Segment], outlet: QqOutlet) -> list[Segment]:
    """A forwarded conversation arrives as an id, and is fetched only if it may be asked about."""
    for index, (kind, data) in enumerate(segments):
        if kind == "forward" and not data.get("content"):
            found = await outlet.ask(
                "get_forward_msg", id=data.get("id"), message_id=data.get("id")
            )
            nodes = found.get("messages") or found.get("message")
            return [*segments[:index], (kind, {"content": nodes}), *segments[index + 1 :]]
    return segments


def _rank(event: MessageEvent, outlet: QqOutlet) -> Rank:
    if str(event.user_id) in outlet.superusers:
        return Rank.OPERATOR
    return Rank.ADMIN if event.sender.role in ("owner", "admin") else Rank.MEMBER


async def _with_speech(segments: list[Segment], message_id: int, outlet: QqOutlet) -> list[Segment]:
    if all(kind != "record" for kind, _ in segments):
        return segments
    spoken = {"text": await outlet.transcribe(message_id)}
    return [(kind, spoken if kind == "record" else data) for kind, data in segments]
