"""What every turn works with. The app builds it once."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

from persona.character import CharacterFiles
from persona.conversation.faculties import Faculties
from persona.core.clock import Clock
from persona.core.settings import Settings
from persona.core.trace import Trace
from persona.llm.exchange import Prompt
from persona.llm.model import Model
from persona.speech.lint import Linter
from persona.store.journal import Journal
from persona.store.transcripts import Transcripts


class Observer(Protocol):
    """Watches turns as they run. Prompts are stored nowhere, so this is how to see a real one."""

    def asking(self, prompt: Prompt) -> None: ...

    def finished(self, trace: Trace) -> None: ...


@dataclass(frozen=True)
class Parts:
    settings: Settings
    clock: Clock
    rng: Random
    files: CharacterFiles
    faculties: Faculties
    models: Sequence[Model]
    linter: Linter
    transcripts: Transcripts
    journal: Journal
    observer: Observer | None = None
