"""Asking again with less history, when the history is what a provider cannot take."""

from collections.abc import Sequence

from persona.conversation.history import History
from persona.core.chat import Message
from persona.core.turn import Turn
from persona.llm.errors import Fault


class Narrowing:
    def __init__(self, turn: Turn, history: History) -> None:
        self.shown: Sequence[Message] = turn.history
        self._turn = turn
        self._history = history
        self._too_much: list[Message] = []
        self._suspects: list[Message] = []

    def after(self, fault: Fault) -> bool:
        """Whether there is now a smaller prompt to try."""
        if fault is Fault.OVERFLOW and self.shown:
            kept = len(self.shown) // 3
            return self._drop(self.shown[: len(self.shown) - kept], self._too_much)
        if fault is Fault.FILTERED and self.shown:
            # A filter screens the whole prompt, so one old line would spoil every later turn.
            unseen = [m for m in self.shown if not m.own and m.id not in self._history.accepted]
            return self._drop(unseen or self.shown, self._suspects)
        if fault in (Fault.FILTERED, Fault.OVERFLOW):
            # Nothing is left but the new messages, so they are the cause and the history is not.
            self._history.withhold(self._turn.new)
            self.shown, self._too_much, self._suspects = self._turn.history, [], []
        return False

    def worked(self) -> None:
        """Later turns start from what this one had to learn."""
        self._history.withhold(self._suspects)
        if self._too_much:
            self._history.shrink(self._too_much)
        self._history.accepted = {message.id for message in (*self.shown, *self._turn.new)}

    def _drop(self, messages: Sequence[Message], onto: list[Message]) -> bool:
        onto.extend(messages)
        ids = {message.id for message in messages}
        self.shown = [message for message in self.shown if message.id not in ids]
        return True
