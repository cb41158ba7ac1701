"""The author's note of a chat."""

from persona.core.chat import Chat
from persona.core.errors import PersonaError
from persona.store.states import State, States

LONGEST_TYPED = 300
LONGEST = 2000


class Note(State):
    key = "lore_note"

    text: str = ""
    typed_in_chat: bool = False
    """Then it is somebody's words, and is quoted. Otherwise it is the operator's own."""


class Notes:
    def __init__(self, states: States) -> None:
        self._states = states

    async def get(self, chat: Chat) -> Note:
        return await self._states.get(Note, chat, _owner(chat))

    def put(self, chat: Chat, text: str, *, typed_in_chat: bool) -> None:
        """An empty text removes the note."""
        text, limit = text.strip(), LONGEST_TYPED if typed_in_chat else LONGEST
        if len(text) > limit:
            raise PersonaError(f"备注超过了 {limit} 个字的上限", "写短一些，它每一轮都要发给模型")
        if text:
            self._states.put(Note(text=text, typed_in_chat=typed_in_chat), chat, _owner(chat))
        else:
            self._states.remove(Note, chat, _owner(chat))


def _owner(chat: Chat) -> str:
    """A private chat's note tells of its one person, and is erased with them."""
    return "" if chat.is_group else chat.number
