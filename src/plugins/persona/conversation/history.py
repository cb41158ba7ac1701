"""The stretch of one chat that the model gets to see."""

from collections.abc import Collection, Iterable, Sequence

from persona.conversation.transcript import history_limit
from persona.core.chat import Message, Quote
from persona.store.transcripts import Transcripts

MAX_MESSAGES = 60
_MAX_CHARACTERS = 2400
_LABEL_CHARACTERS = 6


class History:
    """Trimmed by half at a time: between trims, each prompt starts with the one before it."""

    def __init__(self, transcripts: Transcripts, stored: Sequence[Message]) -> None:
        self.newest: Message | None = None
        """The last to arrive, wherever it now stands."""
        self._transcripts = transcripts
        self._messages: list[Message] = []
        self._characters = 0
        self._budget = _MAX_CHARACTERS
        self.accepted: set[str] = set()
        """The ids of messages that a provider has seen and not objected to."""
        self.replace(stored)

    @property
    def messages(self) -> Sequence[Message]:
        return self._messages

    def add(self, message: Message) -> None:
        self._transcripts.add(message)
        self._append(message)

    def replace(self, messages: Sequence[Message]) -> None:
        self._keep([])
        for message in messages:
            self._append(message)
            if message.own:
                self.accepted.update(each.id for each in self._messages)

    def remove(self, gone: Message) -> None:
        self._transcripts.remove(gone)
        for message in self._messages:
            if message.quote and message.quote.platform_id == gone.platform_id:
                message.quote = message.quote._replace(text="", pictures=())
        self._keep([message for message in self._messages if message.id != gone.id])

    def erase(self, person: str) -> None:
        """What the store's policy does to the rows, done to what is in memory."""
        for message in self._messages:
            if message.quote and message.quote.speaker and message.quote.speaker.number == person:
                message.quote = Quote(message.quote.platform_id)
        self._keep([m for m in self._messages if person not in (m.speaker.number, m.answers)])

    def find(self, platform_id: str, author: str = "") -> Message | None:
        """Where ids collide: the author's, or else the latest."""
        found = (m for m in reversed(self._messages) if m.platform_id == platform_id)
        return max(found, key=lambda message: message.speaker.number == author, default=None)

    def name_of(self, number: str) -> str | None:
        spoken = (m.speaker for m in reversed(self._messages) if m.speaker.number == number)
        return next((speaker.name for speaker in spoken), None)

    def before(self, new: Sequence[Message], waiting: Iterable[Message]) -> tuple[Message, ...]:
        """What leads up to `new`, which from now on stands last, right before its answer.

        Messages that wait for a turn of their own are left out, or they would be answered twice.
        """
        new_ids = {message.id for message in new}
        earlier = [message for message in self._messages if message.id not in new_ids]
        self._keep([*earlier, *new])
        unseen = {message.id for message in waiting}
        return tuple(m for m in earlier if not m.withheld and m.id not in unseen)

    def withhold(self, messages: Collection[Message]) -> None:
        for message in messages:
            message.withheld = True
        if messages:
            self._transcripts.withhold([message.id for message in messages])

    def shrink(self, dropped: Collection[Message]) -> None:
        """The model could not take this much: go on without `dropped`, and stay smaller."""
        ids = {message.id for message in dropped}
        self._budget = max(self._characters * 2 // 3, _MAX_CHARACTERS // 10)
        self._keep([message for message in self._messages if message.id not in ids])

    def _append(self, message: Message) -> None:
        self.newest = message
        self._messages.append(message)
        self._characters += _size(message)
        if len(self._messages) > MAX_MESSAGES or self._characters > self._budget:
            self._trim()

    def _trim(self) -> None:
        kept = self._messages[-(MAX_MESSAGES // 2) :]
        while len(kept) > 2 and sum(map(_size, kept)) > self._budget // 2:
            del kept[0]
        self._keep(kept)

    def _keep(self, messages: list[Message]) -> None:
        self._messages = messages
        self._characters = sum(map(_size, messages))


def _size(message: Message) -> int:
    labels = _LABEL_CHARACTERS * (1 + message.text.count("\n"))
    quote = min(len(message.quote.text), 40) + _LABEL_CHARACTERS if message.quote else 0
    return min(len(message.text) + labels, history_limit(message) + _LABEL_CHARACTERS) + quote
