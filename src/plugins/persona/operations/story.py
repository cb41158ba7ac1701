"""Turning a novel's chapters into one character's memories."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import sqlalchemy as sa

from persona.character.model import PERSONA_FILE
from persona.character.story.chapters import Chapter, find_chapters
from persona.character.story.notes import Notes, Role, sift
from persona.character.story.prompt import AGAIN, reading_prompt
from persona.character.story.text import read_novel
from persona.conversation.budget import OverBudget, Spender
from persona.conversation.parts import Parts
from persona.conversation.side_call import ask_aside, json_in
from persona.core.errors import PersonaError
from persona.core.knowing import STORY, Knowing, book_prefix, story_origin
from persona.core.log import logger
from persona.core.text import one_line
from persona.llm.errors import ModelError
from persona.llm.exchange import PromptMessage, Usage
from persona.operations.proposals import propose
from persona.store.memories import CANON
from persona.store.states import State
from persona.store.tables import memories

_ANSWER_TOKENS = 450  # six events with their evidence, and two lines
_MOST_FAILURES_IN_A_ROW = 3
_MOST_PROPOSALS = 10


class _Bookmarks(State):
    key = "story_bookmarks"

    read: dict[str, list[str]] = {}
    """The fingerprints of the chapters that are in memory, by book."""


class _Unreadable(PersonaError):
    """The model failed on one chapter."""


@dataclass(frozen=True)
class Book:
    title: str
    chapters: Sequence[Chapter]
    damaged: int = 0


@dataclass(frozen=True)
class Estimate:
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """None without prices."""


@dataclass
class Outcome:
    chapters: int = 0
    kept: Counter[Knowing] = field(default_factory=Counter)
    copied: int = 0
    proposals: set[str] = field(default_factory=set)
    """Their IDs: a trait that several chapters show is one proposal."""
    failed: list[tuple[Chapter, PersonaError]] = field(default_factory=list)
    stopped_by: PersonaError | None = None


def open_book(path: Path) -> Book:
    """Blocks. Raises `FileError`."""
    text = read_novel(path)
    return Book(_title(path.stem), find_chapters(text.content), text.damaged)


async def unread(parts: Parts, chapters: Sequence[Chapter]) -> list[Chapter]:
    bookmarks = await parts.states.get(_Bookmarks, None)
    seen, left = {each for book in bookmarks.read.values() for each in book}, []
    for chapter in chapters:
        if (fingerprint := chapter.fingerprint) not in seen:
            seen.add(fingerprint)  # downloads often hold a chapter twice
            left.append(chapter)
    return left


def estimate(parts: Parts, chapters: Sequence[Chapter], role: Role) -> Estimate:
    prompts = (reading_prompt(role, c.mark, piece) for c in chapters for piece in c.pieces)
    inputs = [Usage.estimate(prompt, "").input_tokens for prompt in prompts]
    read, written, prices = sum(inputs), len(inputs) * _ANSWER_TOKENS, parts.settings.llm.prices
    cost = (read * prices[0] + written * prices[2]) / 1e6 if prices else None
    return Estimate(len(inputs), read, written, cost)


async def import_book(
    parts: Parts, book: Book, role: Role, on_chapter: Callable[[Chapter], None] = lambda _: None
) -> Outcome:
    """Read the chapters that are not yet in memory. Cancelling it loses only the one in hand."""
    outcome, failures_in_a_row = Outcome(), 0
    for chapter in await unread(parts, book.chapters):
        try:
            notes = await _read_chapter(parts, chapter, role)
        except OverBudget as error:
            outcome.stopped_by = error
            break
        except _Unreadable as error:  # a provider may refuse one chapter's content
            outcome.failed.append((chapter, error))
            failures_in_a_row += 1
            if failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
                outcome.stopped_by = error
                break
        else:
            failures_in_a_row = 0
            outcome.kept += await _commit(parts, book, chapter, notes)
            outcome.chapters += 1
            outcome.copied += notes.copied
            if notes.trait and len(outcome.proposals) < _MOST_PROPOSALS:
                outcome.proposals |= await _propose(parts, book, chapter, notes.trait)
        on_chapter(chapter)
    return outcome


async def forget_book(parts: Parts, title: str) -> int:
    """Remove a book's memories and bookmarks. Returns how many memories went."""
    read = dict((await parts.states.get(_Bookmarks, None)).read)
    if read.pop(title := _title(title), None) is None:
        known = "".join(map(book_prefix, read))
        raise PersonaError(f"没有导入过《{title}》", f"导入过的有{known}" if read else "不用清除")
    of_book = memories.c.origin.startswith(book_prefix(title), autoescape=True)
    removal = parts.memories.rows.clear(CANON).where(memories.c.source == STORY, of_book)
    bookmarks = parts.states.saving(_Bookmarks(read=read), None)
    return await parts.database.announce_change(removal, bookmarks) - 1


def _title(name: str) -> str:
    return one_line(name.replace("《", "").replace("》", " "))[:40].strip() or "无题"


async def _read_chapter(parts: Parts, chapter: Chapter, role: Role) -> Notes:
    whole = Notes()
    for piece in chapter.pieces:
        earlier = [note.text for note in whole.kept if note.knowing is not Knowing.SAID]
        notes = await _read_piece(parts, chapter, piece, role, earlier)
        whole = Notes(
            whole.kept + notes.kept, whole.trait or notes.trait, whole.copied + notes.copied
        )
    return whole


async def _read_piece(
    parts: Parts, chapter: Chapter, piece: str, role: Role, earlier: Sequence[str]
) -> Notes:
    # As background work, it leaves the end of the day's budget to the chats.
    spender = Spender(parts.character, is_operator=True, unasked=True)
    task, text = reading_prompt(role, chapter.mark, piece, earlier)
    for asked in (text, PromptMessage("user", f"{text.text}\n【注意】{AGAIN}")):
        try:
            answer = json_in(await ask_aside(parts, [task, asked], spender))
        except ModelError as error:
            raise _Unreadable(error.fault.cause, error.fault.fix) from error
        if answer and isinstance(answer.get("events"), list):
            notes = sift(answer, piece, role, is_present=role.is_in(chapter.text))
            has_summary = any(note.knowing is not Knowing.SAID for note in notes.kept)
            if has_summary or not answer["events"]:
                return notes
    raise _Unreadable(
        "模型两次都没给出能用的摘要（不是要求的格式、被截断，或照抄原文）",
        "换个模型，或调大 PERSONA__LLM__MAX_TOKENS",
    )


async def _commit(parts: Parts, book: Book, chapter: Chapter, notes: Notes) -> Counter[Knowing]:
    """The memories and the bookmark go in one transaction."""
    statements: list[sa.Executable] = []
    kept: Counter[Knowing] = Counter()
    for text, knowing in dict(notes.kept).items():
        origin = story_origin(book.title, chapter.mark, knowing)
        memory = replace(parts.memories.draft(None, text), source=STORY, origin=origin)
        change = await parts.memories.prepare(memory, verbatim=True)
        statements += change.statements
        kept[knowing] += change.new_terms is not None
    await parts.database.look_for_outside_changes()
    read = (await parts.states.get(_Bookmarks, None)).read
    read = read | {book.title: [*read.get(book.title, ()), chapter.fingerprint]}
    await parts.database.announce_change(
        *statements, parts.states.saving(_Bookmarks(read=read), None)
    )
    return kept


async def _propose(parts: Parts, book: Book, chapter: Chapter, line: str) -> set[str]:
    why = f"出自{book_prefix(book.title)}{chapter.mark}"
    try:
        return {(await propose(parts, PERSONA_FILE, "背景", line, why, "小说")).id}
    except PersonaError as error:
        logger.warning("{} 的人设提议没存下：{}", chapter.mark, error)
        return set()
