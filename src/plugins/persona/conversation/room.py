"""One chat while it is in memory: its history, and what waits for a turn."""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from persona.conversation.history import History
from persona.core.chat import Chat, Message
from persona.core.outlet import Outlet
from persona.core.trace import Reason

_REDELIVERY = timedelta(minutes=10)
_MAX_REMEMBERED = 2000
_MAX_MESSAGES_A_TURN = 10


@dataclass
class Request:
    """What one person has said to the character since their last turn."""

    reason: Reason
    outlet: Outlet
    since: float
    messages: list[Message] = field(default_factory=list)


class Room:
    def __init__(self, chat: Chat, history: History) -> None:
        self.chat = chat
        self.history = history
        self.requests: dict[str, Request] = {}
        """By speaker, in the order of asking."""
        self.worker: asyncio.Task[None] | None = None
        self.last_heard = 0.0
        self.last_silence: Reason | None = None
        self._delivered: OrderedDict[int, datetime] = OrderedDict()
        for message in history.messages:
            self.is_duplicate(message)

    @property
    def busy(self) -> bool:
        return self.worker is not None and not self.worker.done()

    def is_duplicate(self, message: Message) -> bool:
        """Ids are hashes and can collide, so one counts only for its speaker, and not for long."""
        if message.platform_id is None:
            return False
        key = hash((message.platform_id, message.speaker.number))
        earlier = self._delivered.get(key)
        if earlier is not None and abs(message.at - earlier) < _REDELIVERY:
            return True
        self._delivered[key] = message.at
        if len(self._delivered) > _MAX_REMEMBERED:
            self._delivered.popitem(last=False)
        return False

    def enqueue(self, message: Message, reason: Reason, outlet: Outlet, now: float) -> None:
        request = self.requests.setdefault(message.speaker.number, Request(reason, outlet, now))
        request.messages = [*request.messages, message][-_MAX_MESSAGES_A_TURN:]
