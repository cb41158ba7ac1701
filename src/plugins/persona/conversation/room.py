"""One chat while it is in memory: its history, and what waits for a turn."""

import asyncio
import re
from collections import OrderedDict, deque
from dataclasses import dataclass
from datetime import datetime, timedelta

from persona.conversation.history import History
from persona.conversation.request import Request
from persona.core.chat import Chat, Message
from persona.core.trace import Reason

_REDELIVERY = timedelta(minutes=10)
_MAX_REMEMBERED = 2000
_WORDS_COMPARED = 200
_MENTION = re.compile(r"@\S*")


@dataclass
class Thread:
    """The exchange that the character is in, which goes on without an @."""

    partner: str | None
    spoke_at: float
    length: int = 0


class Room:
    def __init__(self, chat: Chat, history: History) -> None:
        self.chat = chat
        self.history = history
        self.requests: dict[str, Request] = {}
        self.current: Request | None = None
        self.worker: asyncio.Task[None] | None = None
        self.turn_lock = asyncio.Lock()
        self.remembering = asyncio.Lock()
        """Held from when a reply is all said until what it noted is kept."""
        self.thread: Thread | None = None
        self.stickers_sent: deque[str] = deque(maxlen=8)
        self.recalled_early: deque[str] = deque(maxlen=20)
        """Events keep no order, so a recall can overtake its message."""
        self.last_heard = 0.0
        self.last_silence: Reason | None = None
        self.outdated = False
        """Another process has changed the store since the history was read."""
        self._delivered: OrderedDict[int, datetime] = OrderedDict()
        for message in history.messages:
            self.is_duplicate(message)

    @property
    def busy(self) -> bool:
        return self.worker is not None and not self.worker.done()

    def open_request(self, key: str) -> Request | None:
        """The request under this key whose answer has not begun to go out."""
        current = self.current
        is_open = current is not None and current.key == key and not current.committed
        return self.requests.get(key) or (current if is_open else None)

    def is_duplicate(self, message: Message) -> bool:
        """Ids are hashes and can collide, so one counts only with its words, and not for long."""
        if message.platform_id is None:
            return False
        # Only what stays the same once it is stored, where names are put in and the end is cut.
        words = _MENTION.sub("", message.text)[:_WORDS_COMPARED]
        key = hash((message.platform_id, message.speaker.number, words))
        earlier = self._delivered.get(key)
        if earlier is not None and abs(message.at - earlier) < _REDELIVERY:
            return True
        self._delivered[key] = message.at
        if len(self._delivered) > _MAX_REMEMBERED:
            self._delivered.popitem(last=False)
        return False
