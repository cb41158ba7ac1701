"""Trying and checking a character's lore, for the terminal and the console."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from persona.character import Finding
from persona.character.lore import Entry
from persona.character.lore.advice import advise
from persona.character.lore.placing import slot_of
from persona.character.lore.situation import Situation
from persona.character.lore.verdicts import Fired, Why
from persona.conversation.history import MAX_MESSAGES
from persona.conversation.parts import Parts
from persona.core.chat import Chat, Message, Person
from persona.core.errors import PersonaError
from persona.core.turn import Scene, Turn

_NOWHERE = Chat("private", "preview")
_SPEAKER = Person("preview", "某人")
_LONGEST_MESSAGE = 4000
_PLACES = {
    "before_character": "角色之前",
    "after_character": "角色之后",
    "before_style": "风格之前",
    "after_style": "风格之后",
}


@dataclass(frozen=True)
class Verdict:
    book: str
    uid: str
    title: str
    code: str
    why: str


@dataclass(frozen=True)
class Used(Verdict):
    key: str
    place: str
    tokens: int
    content: str


@dataclass(frozen=True)
class Trial:
    fired: list[Used]
    missed: list[Verdict]
    tokens: int
    budget: int
    findings: tuple[Finding, ...]
    """On files that could not be read."""


@dataclass(frozen=True)
class BookSummary:
    file: str
    entries: int
    enabled: int
    constant: int


@dataclass(frozen=True)
class Review:
    books: list[BookSummary]
    findings: list[Finding]


async def try_lore(parts: Parts, texts: Sequence[str], chat: Chat | None = None) -> Trial:
    """What these messages would fire, in a new chat or after `chat`'s own. Nothing is stored."""
    if any(len(text) > _LONGEST_MESSAGE for text in texts):
        raise PersonaError(f"一条消息最多 {_LONGEST_MESSAGE} 个字", "把它缩短一些")
    library = await parts.lore.shelf.library()
    history = await parts.transcripts.latest(chat, MAX_MESSAGES) if chat else []
    turn = _turn(parts, chat or _NOWHERE, texts, [each for each in history if not each.withheld])
    activation = await parts.lore.activate(turn, library)
    settings = parts.settings.lore
    fired = [_used(each, settings.behind_history) for each in activation.fired if each.is_placed]
    missed = [_verdict(entry, why) for entry, why in activation.missed()]
    tokens = sum(each.tokens for each in fired)
    return Trial(fired, missed, tokens, settings.budget, library.findings)


async def review_lore(parts: Parts) -> Review:
    library, turn = await parts.lore.shelf.library(), _turn(parts, _NOWHERE, (), ())
    matcher = Situation(turn, parts.settings.zone).matcher
    findings = await asyncio.to_thread(
        advise, library, parts.settings.lore, turn.portrait.names, matcher
    )
    books = [
        BookSummary(
            book.name,
            len(book.entries),
            sum(entry.enabled for entry in book.entries),
            sum(entry.enabled and entry.needs_no_key for entry in book.entries),
        )
        for book in library.books
    ]
    return Review(books, findings)


def _turn(parts: Parts, chat: Chat, texts: Sequence[str], history: Sequence[Message]) -> Turn:
    now, portrait = parts.clock.now(), parts.files.read().portrait
    new = tuple(Message(chat, _SPEAKER, text, now, addressed=True) for text in texts)
    return Turn(chat, Scene.usual_in(chat), now, new, tuple(history), _SPEAKER, portrait)


def _verdict(entry: Entry, why: Why) -> Verdict:
    return Verdict(entry.book, entry.uid, entry.title, why.name, why.value)


def _used(fired: Fired, behind_history: bool) -> Used:
    slot = slot_of(fired.ranked.entry, behind_history=behind_history)
    return Used(
        **vars(_verdict(fired.ranked.entry, fired.why)),
        key=fired.key,
        place=_PLACES.get(slot.place, f"深度 {slot.depth}（{slot.role}）"),
        tokens=fired.tokens,
        content=fired.text,
    )
