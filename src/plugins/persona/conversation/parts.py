"""What every turn of one character works with. The app builds it once."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

from persona.character import CharacterFiles
from persona.character.lore.faculty import Lore
from persona.conversation.budget import Budget
from persona.conversation.faculties import Faculties
from persona.conversation.guards import Guards
from persona.conversation.standing import Standings
from persona.conversation.sticker_habit import StickerHabit
from persona.core.clock import Clock
from persona.core.home import Home
from persona.core.outlet import Outlet
from persona.core.settings import Settings
from persona.core.trace import Trace
from persona.llm.exchange import Prompt
from persona.llm.model import Model
from persona.llm.pictures import PictureFetcher
from persona.mind.knowledge import Library
from persona.mind.memory.meaning import Meaning
from persona.mind.memory.memories import Memories
from persona.speech.lint import Linter
from persona.store.database import Database
from persona.store.journal import Journal
from persona.store.reminders import Reminders
from persona.store.states import States
from persona.store.transcripts import Transcripts


class Observer(Protocol):
    """Watches turns as they run. Prompts are stored nowhere, so this is how to see a real one."""

    def asking(self, prompt: Prompt) -> None: ...

    def drafted(self, parts: "Parts", trace: Trace, raw: str) -> None:
        """The answer to the trace's last call, inner thoughts included."""

    def finished(self, trace: Trace) -> None: ...


@dataclass(frozen=True)
class Common:
    """What all characters share."""

    settings: Settings
    home: Home
    clock: Clock
    rng: Random
    database: Database
    models: Sequence[Model]
    budget: Budget
    guards: Guards
    pictures: PictureFetcher
    meaning: Meaning
    library: Library
    linter: Linter
    outlets: dict[str, Outlet]
    """By account."""
    observer: Observer | None


@dataclass(frozen=True)
class Parts(Common):
    character: str
    """What its rows in the store are keyed by."""
    files: CharacterFiles
    faculties: Faculties
    stickers: StickerHabit
    lore: Lore
    memories: Memories
    transcripts: Transcripts
    journal: Journal
    states: States
    standings: Standings
    reminders: Reminders
