"""Consulting the faculties. One that fails costs only what it would have added."""

from collections.abc import Sequence
from dataclasses import replace

from persona.core.log import log_failure
from persona.core.turn import Faculty, Reply, Turn


class Faculties:
    def __init__(self, faculties: Sequence[Faculty]) -> None:
        self._faculties = faculties
        self._logged: set[tuple[type[Faculty], str, type[Exception]]] = set()

    @property
    def marker_guide(self) -> list[str]:
        return [line for faculty in self._faculties for line in faculty.markers.values()]

    async def brief(self, turn: Turn) -> Turn:
        for faculty in self._faculties:
            try:
                turn = replace(turn, briefs=(*turn.briefs, await faculty.brief(turn)))
            except Exception as error:  # noqa: BLE001
                self._log_once(faculty, "brief", error)
        return turn

    async def absorb(self, turn: Turn, reply: Reply) -> None:
        for faculty in self._faculties:
            markers = tuple(marker for marker in reply.markers if marker.name in faculty.markers)
            try:
                await faculty.absorb(turn, replace(reply, markers=markers))
            except Exception as error:  # noqa: BLE001
                self._log_once(faculty, "absorb", error)

    def _log_once(self, faculty: Faculty, step: str, error: Exception) -> None:
        if (failure := (type(faculty), step, type(error))) not in self._logged:
            self._logged.add(failure)
            log_failure(f"{type(faculty).__name__}.{step} 出错了，角色会跳过它继续说话", error)
