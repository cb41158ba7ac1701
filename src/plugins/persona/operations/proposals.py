"""Lines that wait for the operator's yes. No chat may reach `apply`."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel, Field

from persona.character.editing import as_prose, section_of, with_line
from persona.character.model import PERSONA_FILE, STYLE_FILE
from persona.character.shipped import builtin
from persona.conversation.parts import Parts
from persona.core.chat import Chat
from persona.core.errors import PersonaError
from persona.core.quoting import quoted
from persona.core.text import one_line, shorten
from persona.mind.corrections import Correction, Corrections, short_id
from persona.operations.snapshots import open_file, save_file
from persona.store.states import State

MEMORY = "memory"
"""In place of a file: the line becomes canon, which every chat can recall."""
LONGEST_LINE = 400
MOST_PENDING = 500

_TARGETS = {
    **dict.fromkeys(("persona.md", "persona", "人设"), PERSONA_FILE),
    **dict.fromkeys(("style.md", "style", "风格"), STYLE_FILE),
    **dict.fromkeys((MEMORY, "记忆"), MEMORY),
}
_USUAL_SECTIONS = {PERSONA_FILE: "背景", STYLE_FILE: "总体"}


class Proposal(BaseModel, frozen=True):
    id: str = Field(default_factory=short_id)
    at: datetime
    file: str
    section: str
    line: str
    why: str
    source: str

    @property
    def place(self) -> str:
        return "记忆" if self.file == MEMORY else f"「{self.section}」（{self.file}）"


class _Proposals(State):
    key = "proposals"

    items: list[Proposal] = []


async def propose(
    parts: Parts, file: str, section: str, line: str, why: str, source: str, person: str = ""
) -> Proposal:
    """Committed on return; the same line waits only once. Erasing `person` erases it."""
    if (target := _TARGETS.get(file.strip().lower())) is None:
        raise PersonaError("不知道要加到哪里", f"写 {PERSONA_FILE}、{STYLE_FILE} 或 {MEMORY}")
    section = "" if target == MEMORY else section_of(target, section or _USUAL_SECTIONS[target])
    line = _checked(line)
    if parts.database.problem:
        raise PersonaError("数据库现在用不了，没能记下", "请管理员运行 qq-persona doctor")
    await parts.database.look_for_outside_changes()
    waiting = await pending(parts)
    for known in waiting:
        if (known.file, known.section, known.line) == (target, section, line):
            return known
    if len(waiting) >= MOST_PENDING:
        raise PersonaError(f"已经有 {MOST_PENDING} 条提议在等着", "先用 qq-persona proposals 处理")
    why, source = (shorten(one_line(text), LONGEST_LINE) for text in (why, source))
    proposal = Proposal(
        at=parts.clock.now(), file=target, section=section, line=line, why=why, source=source
    )
    own = await parts.states.get(_Proposals, None, person)
    own.items.append(proposal)
    parts.states.put(own, None, person)
    await parts.database.announce_change()
    return proposal


async def pending(parts: Parts) -> list[Proposal]:
    """Oldest first. Every correction is one."""
    found = [each for _, _, own in await parts.states.every(_Proposals) for each in own.items]
    for chat, _, corrections in await parts.states.every(Corrections):
        found += [_from_correction(each, chat) for each in corrections.items]
    return sorted(found, key=lambda proposal: proposal.at)


async def apply(parts: Parts, id: str, line: str | None = None) -> Proposal:
    """`line` is the operator's own wording. If this fails, the proposal still waits."""
    proposal = await _find(parts, id)
    if line is not None:
        proposal = proposal.model_copy(update={"line": _checked(line)})
    if proposal.file == MEMORY:
        memory = parts.memories.draft(None, proposal.line)
        await parts.memories.store(replace(memory, origin=f"proposal:{proposal.id}"))
    else:
        await asyncio.to_thread(_write, parts, proposal)
    await _remove(parts, proposal.id)
    return proposal


async def reject(parts: Parts, id: str) -> Proposal:
    """A rejected correction stops guiding its chat."""
    proposal = await _find(parts, id)
    await _remove(parts, proposal.id)
    return proposal


def _checked(line: str) -> str:
    if len(line) > LONGEST_LINE or not (prose := as_prose(line)):
        raise PersonaError(f"一条提议要有内容，不超过 {LONGEST_LINE} 字", "太长就拆成几条")
    return prose


def _from_correction(correction: Correction, chat: Chat | None) -> Proposal:
    said = quoted(correction.said)
    line = f"{said}→{quoted(correction.better)}" if correction.better else f"不说{said}这样的话"
    return Proposal(
        id=correction.id,
        at=correction.at,
        file=STYLE_FILE,
        section=_USUAL_SECTIONS[STYLE_FILE],
        line=as_prose(line),
        why="聊天里的纠正。采用后所有聊天都会用到，先看看有没有私事",
        source=str(chat),
    )


def _write(parts: Parts, proposal: Proposal) -> None:
    text, digest = open_file(parts.home, proposal.file)
    if not text.strip():
        if proposal.file == PERSONA_FILE:
            raise PersonaError(f"还没有 {PERSONA_FILE}", "先用 qq-persona init 建一个")
        text = builtin(STYLE_FILE)  # it has been in use, and one new rule should not end that
    edited = with_line(proposal.file, text, proposal.section, proposal.line)
    save_file(parts.home, proposal.file, edited, digest, parts.clock, f"采用提议 {proposal.id}")


async def _find(parts: Parts, id: str) -> Proposal:
    for proposal in await pending(parts):
        if proposal.id == id.strip().lower():
            return proposal
    raise PersonaError("没有这条提议，也许已经处理过了", "用 qq-persona proposals list 看看")


async def _remove(parts: Parts, id: str) -> None:
    stored: list[tuple[Chat | None, str, _Proposals | Corrections]] = [
        *await parts.states.every(_Proposals),
        *await parts.states.every(Corrections),
    ]
    for chat, person, state in stored:
        items: Sequence[Proposal | Correction] = state.items
        if id in (ids := [item.id for item in items]):
            del state.items[ids.index(id)]
            parts.states.put(state, chat, person)
    await parts.database.announce_change()
