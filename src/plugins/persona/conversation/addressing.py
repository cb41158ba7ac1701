"""Whether a message is meant for the character, where no @ says so."""

import re
from collections.abc import Sequence
from functools import lru_cache

from persona.conversation.room import Room
from persona.core.chat import Message
from persona.core.text import is_question

_FOLLOW_UP_SECONDS = 120
_MAX_FOLLOW_UPS = 10
_MAX_LINES_BETWEEN = 2
_NO_WORDS = re.compile(r"(?:\[[^\[\]]*\]|[\W_哈呵嘿嗯哦噢好的行草6]|ok|h{2,})*+", re.I)
_BE_QUIET = re.compile(
    r"(?<![他她我它就才叫让])(?:闭嘴|閉嘴|住口|住嘴|[别別]再?(?:说话|說話|插嘴|插话|吵|刷屏|逼逼|bb)"
    r"|安静[点一会]|安靜[點一會]|少说[两几]句|[没沒]人?[问問]你|你好吵|话真多|话好多|shut ?up)",
    re.I,
)


def calls_by_name(text: str, names: tuple[str, ...]) -> bool:
    return bool(names) and _name_pattern(names).search(text) is not None


def is_for_another(message: Message, account: str) -> bool:
    """It mentions or quotes somebody else, and not the character."""
    if account in message.mentions:
        return False
    quoted = message.quote.speaker if message.quote else None
    if quoted and quoted.number in (account, message.speaker.number):
        return False
    return bool(message.quote or message.mentions or re.search(r"(?:^|\s)@\S", message.text))


def is_follow_up(message: Message, room: Room, now: float) -> bool:
    """It goes on with what the character has just said."""
    thread = room.thread
    if not thread or now - thread.spoke_at > _FOLLOW_UP_SECONDS or thread.length >= _MAX_FOLLOW_UPS:
        return False
    if _NO_WORDS.fullmatch(message.text):  # a laugh or a sticker ends an exchange
        return False
    between = _lines_since_own(room.history.messages, message.speaker.number)
    if thread.partner is None:  # it spoke to the whole group
        return between == 0 and "你" in message.text
    if thread.partner != message.speaker.number or between > _MAX_LINES_BETWEEN:
        return False
    return between == 0 or ("你" in message.text and is_question(message.text))


def tells_to_be_quiet(text: str) -> bool:
    return len(text) <= 30 and _BE_QUIET.search(text) is not None


def _lines_since_own(messages: Sequence[Message], apart_from: str) -> int:
    count = 0
    for message in reversed(messages):
        if message.own:
            break
        count += message.speaker.number != apart_from
    return count


@lru_cache(maxsize=16)
def _name_pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    """One character turns up inside too many words, so it counts only where it stands alone."""
    patterns = (
        rf"(?<!\w){re.escape(name)}(?!\w)"
        if len(name) == 1
        else rf"(?<![A-Za-z]){re.escape(name)}(?![A-Za-z])"
        if name.isascii()
        else re.escape(name)
        for name in names
    )
    return re.compile("|".join(patterns), re.I)
