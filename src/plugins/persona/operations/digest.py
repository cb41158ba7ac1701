"""Turning lines of chat into memory. Each line is read once, and the result is all or nothing."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from persona.conversation.budget import Spender
from persona.conversation.parts import Parts
from persona.conversation.side_call import ask_aside, json_in
from persona.conversation.transcript import Transcript
from persona.core.chat import Chat, Message, Person
from persona.core.memory import LASTING, PART_LENGTH, WORKING, Kind, Memory
from persona.core.text import one_line, shorten, storable
from persona.llm.errors import Fault, ModelError
from persona.mind.memory.correction import overlap
from persona.mind.memory.memories import look_up, may_correct
from persona.mind.memory.naming import named_in
from persona.mind.thoughts import KEPT, PASSING, RECURRING
from persona.operations.digest_prompt import KEEPABLE, Review, digest_prompt
from persona.store.memories import Scope, Selection

MAX_LINES = 600
_OLD_MEMORIES_SHOWN, _MAX_KEPT, _MAX_THREADS = 12, 8, 3
_GROUNDED = 0.25
"""The share of a memory's wording that must be found in the line that it rests on."""
_FADE = 20


@dataclass
class Digested:
    chat: str
    lines: int
    called: bool = False
    kept: int = 0
    faded: int = 0
    diary: bool = False


async def digest(parts: Parts, chat: Chat, lines: Sequence[Message], *, at_night: bool) -> Digested:
    """Raises `ModelError`, `OverBudget` or `StoreError`, and the lines then wait."""
    result, statements = Digested(str(chat), len(lines)), list[sa.Executable]()
    if any(line.own and not line.withheld for line in lines):  # only where it talks
        review = await _review(parts, chat, lines, at_night)
        result.called = True
        answer, known = await _ask(parts, review), await parts.memories.acquaintances(chat)
        statements = await _Judgment(parts, chat, review, known, result).carry_out(answer)
    marking = parts.transcripts.mark_digested(lines)
    # If a line was erased or recalled meanwhile, or another process came first, nothing is kept.
    if not await parts.database.change(*marking, *statements, if_first_touches=len(lines)):
        return Digested(str(chat), 0, result.called)
    parts.memories.shelves.drop(Scope(chat))
    return result


async def _review(parts: Parts, chat: Chat, lines: Sequence[Message], at_night: bool) -> Review:
    rows = parts.memories.rows
    account = next(line.speaker.number for line in lines if line.own)
    return Review(
        lines,
        Transcript(lines, parts.files.read().names, account),
        await rows.working(chat),
        await rows.select(
            Selection(Scope(chat), kinds=LASTING - {Kind.DIARY}), _OLD_MEMORIES_SHOWN
        ),
        await rows.recurring_thoughts(chat, (RECURRING, KEPT - 1)) if at_night else [],
        at_night,
        parts.settings.zone,
    )


async def _ask(parts: Parts, review: Review) -> dict[str, Any]:
    chat = review.lines[0].chat
    limit = (await parts.standings.get(chat)).daily_tokens
    spender = Spender(parts.character, chat, unasked=True, chat_limit=limit)
    try:
        answer = await ask_aside(parts, digest_prompt(review, parts.files.read().portrait), spender)
    except ModelError as error:
        if error.fault in (Fault.FILTERED, Fault.OVERFLOW):  # asking again would only cost again
            return {}
        raise
    is_prose = "{" not in answer and len(answer) >= 20
    return json_in(answer) or ({"摘要": answer} if is_prose else {})


class _Judgment:
    """The model's answer, of which any part may be missing or of the wrong type."""

    def __init__(
        self, parts: Parts, chat: Chat, review: Review, known: Sequence[Person], result: Digested
    ) -> None:
        self._memories, self._rows = parts.memories, parts.memories.rows
        self._chat = chat
        self._review = review
        self._result = result
        self._people = [*review.transcript.people.values(), *known]
        present = {person.number for person in review.transcript.people.values()}
        # A summary carries on from the last one, and so tells of its people too.
        self._everyone = frozenset(present.union(*(each.involves for each in review.working)))

    async def carry_out(self, answer: dict[str, Any]) -> list[sa.Executable]:
        statements: list[sa.Executable] = []
        if summary := _text(answer.get("摘要"), 2 * PART_LENGTH):
            threads = [_text(each, 60) for each in _list(answer.get("未完"))[:_MAX_THREADS]]
            statements += [self._rows.clear(Scope(self._chat), WORKING)]
            statements += [await self._note(Kind.SUMMARY, summary)]
            statements += [await self._note(Kind.THREAD, each) for each in threads if each]
        seen: set[str] = set()
        for entry in _list(answer.get("记住"))[:_MAX_KEPT]:
            statements += await self._keep(
                entry if isinstance(entry, dict) else {"要点": entry}, seen
            )
        if self._review.at_night:
            statements += self._let_fade(_picked(self._review.known, answer.get("淡忘")))
            kept = _picked(self._review.thoughts, answer.get("念头"))
            statements += [
                self._rows.update(thought.id, salience=KEPT if thought in kept else PASSING)
                for thought in self._review.thoughts
            ]
            diary = _text(answer.get("日记"), PART_LENGTH)
            if diary and not self._repeats_a_thought(diary):
                self._result.diary = True
                statements.append(await self._note(Kind.DIARY, diary))
        return statements

    async def _note(self, kind: Kind, text: str) -> sa.Insert:
        memory = self._memories.draft(self._chat, text)
        # A thread that is still open keeps its age, or it would never be closed.
        at = next((old.at for old in self._review.working if old.gist == memory.gist), memory.at)
        involves = self._everyone | named_in(text, self._people)
        memory = replace(memory, kind=kind, at=at, salience=20, source="sleep", involves=involves)
        return self._rows.insert(memory, await asyncio.to_thread(look_up, memory))

    async def _keep(self, entry: dict[str, Any], seen: set[str]) -> list[sa.Executable]:
        people, gist = self._review.transcript.people, _text(entry.get("要点"), PART_LENGTH)
        about = people.get(_text(entry.get("谁"), 30))
        if not self._chat.is_group:
            about = next((p for p in people.values() if p.number == self._chat.number), None)
        if not gist or gist in seen or not (source := self._source_of(gist, about and about.name)):
            return []
        seen.add(gist)
        memory = self._memories.draft(self._chat, gist, _text(entry.get("细节"), PART_LENGTH))
        salience = entry.get("重要")
        memory = replace(
            memory,
            kind=KEEPABLE.get(_text(entry.get("类型"), 10), memory.kind),
            about=about,
            teller="" if source.own else source.speaker.number,
            involves=named_in(memory.text, self._people),
            salience=min(max(salience, 0), 100) if isinstance(salience, int) else memory.salience,
            source="sleep",
            origin=source.id,
        )
        change = await self._memories.prepare(memory)
        self._result.kept += change.new_terms is not None
        return change.statements + [
            self._rows.update(old.id, superseded=True)
            for old in _picked(self._review.known, entry.get("更正"))
            if old.id != change.memory.id and may_correct(memory.teller, old)
        ]

    def _source_of(self, gist: str, name: str | None) -> Message | None:
        """The line that a memory rests on. Without one it is an invention."""
        bare = gist.removeprefix(name or "")
        # Its own words count only for what it has promised.
        lines = [m for m in self._review.lines if len(m.text) > 3 and (not m.own or "答应" in gist)]
        best = max(lines, key=lambda line: (overlap(bare, line.text), not line.own), default=None)
        return best if best and overlap(bare, best.text) >= _GROUNDED else None

    def _let_fade(self, memories: Sequence[Memory]) -> list[sa.Executable]:
        fading = [memory for memory in memories if not memory.never_fades]
        self._result.faded = len(fading)
        return [
            self._rows.update(
                m.id, strength=max(m.strength - _FADE, 0), salience=max(m.salience - _FADE, 0)
            )
            for m in fading
        ]

    def _repeats_a_thought(self, text: str) -> bool:
        return any(overlap(thought.gist, text) > 0.8 for thought in self._review.thoughts)


def _text(value: object, limit: int) -> str:
    return shorten(one_line(storable(value)), limit) if isinstance(value, str) else ""


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _picked(memories: Sequence[Memory], numbers: object) -> list[Memory]:
    wanted = {str(number) for number in _list(numbers)}
    return [memory for number, memory in enumerate(memories, 1) if str(number) in wanted]
