"""Consulting the faculties. One that fails costs only what it would have added."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from persona.core.chat import Chat, Message
from persona.core.log import log_failure
from persona.core.turn import Faculty, Objection, Reply, Turn


class Faculties:
    def __init__(self, faculties: Sequence[Faculty]) -> None:
        self.members = list(faculties)
        self._logged: set[tuple[type[Faculty], str, type[Exception]]] = set()

    @property
    def marker_guide(self) -> list[str]:
        return [line for faculty in self.members for line in faculty.markers.values() if line]

    def is_urgent(self, message: Message) -> bool:
        for faculty in self.members:
            with self._shielded(faculty, "is_urgent"):
                if faculty.is_urgent(message):
                    return True
        return False

    async def brief(self, turn: Turn) -> Turn:
        for faculty in self.members:
            with self._shielded(faculty, "brief"):
                turn = replace(turn, briefs=(*turn.briefs, await faculty.brief(turn)))
        return turn

    async def objection(self, turn: Turn, draft: Reply) -> Objection | None:
        for faculty in self.members:
            with self._shielded(faculty, "object_to"):
                if objection := await faculty.object_to(turn, _as_seen_by(faculty, draft)):
                    return objection
        return None

    async def additions(self, turn: Turn, draft: Reply) -> list[str]:
        lines: list[str] = []
        for faculty in self.members:
            with self._shielded(faculty, "add_to"):
                lines += await faculty.add_to(turn, _as_seen_by(faculty, draft))
        return lines

    def promises_in(self, draft: Reply) -> list[tuple[Faculty, Reply]]:
        seen = ((each, _as_seen_by(each, draft)) for each in self.members if each.promises)
        return [(faculty, reply) for faculty, reply in seen if reply.markers]

    async def absorb(self, turn: Turn, reply: Reply) -> list[str]:
        labels: list[str] = []
        for faculty in self.members:
            if not faculty.promises:
                with self._shielded(faculty, "absorb"):
                    labels += await faculty.absorb(turn, _as_seen_by(faculty, reply)) or ()
        return labels

    async def note_failure(self, turn: Turn, said: str) -> None:
        for faculty in self.members:
            with self._shielded(faculty, "note_failure"):
                await faculty.note_failure(turn, said)

    async def sleep(self, chat: Chat, now: datetime) -> None:
        for faculty in self.members:
            with self._shielded(faculty, "sleep"):
                await faculty.sleep(chat, now)

    async def reset(self, chat: Chat) -> None:
        for faculty in self.members:
            with self._shielded(faculty, "reset"):
                await faculty.reset(chat)

    async def unsay(self, message: Message) -> None:
        for faculty in self.members:
            with self._shielded(faculty, "unsay"):
                await faculty.unsay(message)

    @contextmanager
    def _shielded(self, faculty: Faculty, step: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001
            if (failure := (type(faculty), step, type(error))) not in self._logged:
                self._logged.add(failure)
                log_failure(f"{type(faculty).__name__}.{step} 出错了，角色会跳过它继续说话", error)


def _as_seen_by(faculty: Faculty, reply: Reply) -> Reply:
    if not reply.markers:
        return reply
    understood = faculty.markers
    return Reply(reply.text, tuple(marker for marker in reply.markers if marker.name in understood))
