"""What keys are looked for in: the last messages, and then what entries have added."""

from collections.abc import Sequence

from persona.character.lore.keys import Text
from persona.character.lore.model import Entry
from persona.core.turn import Portrait

_SEAM = "\n\x01"  # SillyTavern's, which patterns use to find where a message starts


class Scan:
    def __init__(self, lines: Sequence[str], depth: int, portrait: Portrait) -> None:
        """`lines` are `Name: text`, newest first."""
        self.depth = depth
        self._lines = lines
        self._portrait = portrait
        self._added: list[str] = []
        self._texts: dict[tuple[int, bool, bool, bool], Text] = {}

    def messages(self, depth: int) -> str:
        return "\x01" + _SEAM.join(self._lines[:depth])

    def add(self, contents: Sequence[str]) -> None:
        self._added += contents
        self._texts.clear()

    def text_for(self, entry: Entry) -> Text | None:
        depth = self.depth if entry.scan_depth is None else entry.scan_depth
        if depth == 0:
            return None
        wanted = (depth, entry.scans_description, entry.scans_personality, entry.scans_scenario)
        if wanted not in self._texts:
            portrait = self._portrait
            parts = [
                self.messages(depth),
                *(portrait.identity if entry.scans_description else ()),
                *(portrait.background if entry.scans_description or entry.scans_scenario else ()),
                *(portrait.personality if entry.scans_personality else ()),
                *self._added,
            ]
            self._texts[wanted] = Text(_SEAM.join(parts))
        return self._texts[wanted]
