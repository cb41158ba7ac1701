"""When a sticker may go with a reply, or stand for one."""

from collections.abc import Mapping, Sequence

from persona.core.outlet import Sticker
from persona.core.text import is_question
from persona.core.turn import Faculty, Marker, Objection, Reply, Turn
from persona.speech.markers import STICKER
from persona.speech.stickers import Stickers

_WORDS_NEEDED = Objection("这次光发表情不行，用话来回。")


class StickerHabit(Faculty):
    def __init__(self, stickers: Stickers) -> None:
        self._stickers = stickers

    @property
    def markers(self) -> Mapping[str, str]:  # type: ignore[override]
        """With no stickers the marker is still understood, but not taught."""
        meanings = self._stickers.meanings()
        guide = f"[[{STICKER}:意思]] 发一个表情包，有：{'、'.join(meanings)}" if meanings else ""
        return {STICKER: guide}

    async def object_to(self, turn: Turn, draft: Reply) -> Objection | None:
        if draft.text or not draft.markers or not turn.is_asked:
            return None
        suffices = not is_question(turn.text) and self.choose(turn, draft.markers, ())
        return None if suffices else _WORDS_NEEDED

    def choose(
        self, turn: Turn, markers: Sequence[Marker], recent: Sequence[str]
    ) -> Sticker | None:
        if any(brief.no_sticker for brief in turn.briefs):
            return None
        meanings = [marker.argument for marker in markers if marker.name == STICKER][:3]
        return next(filter(None, (self._stickers.pick(each, recent) for each in meanings)), None)
