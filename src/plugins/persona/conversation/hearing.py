"""Making a message whole: who may be heard, what it quotes, and whom it mentions."""

import contextlib
import re

from persona.conversation.parts import Parts
from persona.conversation.room import Room
from persona.core.chat import Chat, Message, Quote
from persona.core.errors import StoreError
from persona.core.quoting import plain_name
from persona.core.settings import AccessSettings
from persona.core.text import shorten

MAX_MESSAGE_CHARACTERS = 4000
_QUOTE_CHARACTERS = 100


def may_be_in(access: AccessSettings, chat: Chat) -> bool:
    if not chat.is_group:
        return may_answer(access, chat.number)
    allowed = not access.allow_groups or chat.number in access.allow_groups
    return allowed and chat.number not in access.block_groups


def may_hear(access: AccessSettings, message: Message) -> bool:
    return may_be_in(access, message.chat) and message.speaker.number not in access.block_users


def may_answer(access: AccessSettings, person: str) -> bool:
    return (
        not access.allow_users or person in access.allow_users
    ) and person not in access.block_users


async def find_message(
    parts: Parts, room: Room, platform_id: str, author: str = ""
) -> Message | None:
    with contextlib.suppress(StoreError):
        return room.history.find(platform_id, author) or await parts.transcripts.find(
            room.chat, platform_id
        )
    return None


async def resolve_quote(parts: Parts, room: Room, message: Message, account: str) -> None:
    if not (quote := message.quote):
        return
    author = quote.speaker.number if quote.speaker else ""
    quoted = await find_message(parts, room, quote.platform_id, author)
    # Ids can collide, so where the client names another speaker, the client is right.
    if quoted and (quote.speaker or quoted.speaker).number == quoted.speaker.number:
        # Quoting a line that a provider refused must not bring it back into prompts.
        text = "" if quoted.withheld else quoted.text
        quote = Quote(quote.platform_id, quoted.speaker, text, quote.pictures or quoted.pictures)
    elif author in parts.settings.access.block_users:
        quote = Quote(quote.platform_id)
    elif author == account and parts.home.cast.exists():  # another character may have said it
        quote = Quote(quote.platform_id, quote.speaker)
    message.quote = quote._replace(text=shorten(quote.text, _QUOTE_CHARACTERS))


def put_names_in(message: Message, room: Room, account: str) -> None:
    """Mentions by name: a model cannot read numbers, and a provider has no need of them."""

    def name(match: re.Match[str]) -> str:
        if match[1] not in message.mentions:
            return match[0]
        known = room.history.name_of(match[1]) or ""
        return "@你" if match[1] == account else f"@{plain_name(known)}"

    text = re.sub(r"@(\d+)", name, message.text) if message.mentions else message.text
    message.text = shorten(text, MAX_MESSAGE_CHARACTERS)
    if not message.speaker.name:  # a poke comes with a number only
        known = room.history.name_of(message.speaker.number)
        message.speaker = message.speaker._replace(name=known or "")
