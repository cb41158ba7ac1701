"""Builds every part once and wires them together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from random import Random
from typing import Any

from persona.character import CharacterFiles
from persona.character.lore.faculty import Lore
from persona.conversation.budget import Budget
from persona.conversation.engine import Engine
from persona.conversation.faculties import Faculties
from persona.conversation.guards import Guards
from persona.conversation.parts import Common, Observer, Parts
from persona.conversation.review import build_linter
from persona.conversation.standing import Standings
from persona.conversation.sticker_habit import StickerHabit
from persona.core.clock import Clock, SystemClock
from persona.core.home import Home
from persona.core.log import logger
from persona.core.settings import FacultyName, Settings
from persona.core.turn import Faculty
from persona.llm.model import Model
from persona.llm.pictures import PictureFetcher
from persona.llm.providers import resolve_endpoints
from persona.mind.corrections import Heeding
from persona.mind.feelings import Feelings
from persona.mind.growth import Growth, Record
from persona.mind.knowledge import Knowledge, Library
from persona.mind.memory.faculty import Remembering
from persona.mind.memory.meaning import Meaning
from persona.mind.memory.memories import Memories
from persona.mind.memory.probing import Probing
from persona.mind.modes import Modes
from persona.mind.modesty import Modesty
from persona.mind.reading import Empathy
from persona.mind.relations import Relations
from persona.mind.relic import Relic
from persona.mind.reminding import Reminding
from persona.mind.safety import Safety
from persona.mind.thoughts import Thoughts
from persona.mind.time_sense import TimeSense
from persona.mind.weather import Weather
from persona.operations.bundle.move import finish_moves
from persona.operations.commands.order import Services
from persona.operations.desk import Desk
from persona.operations.forgetting import Forgetting
from persona.operations.growth import wake_up
from persona.operations.invitations import Invitations
from persona.operations.schedule import Schedule
from persona.operations.theater import Theater
from persona.operations.troupe import Troupe
from persona.speech.stickers import Stickers
from persona.store.activity import Activity
from persona.store.database import Database
from persona.store.journal import Journal
from persona.store.ledger import Ledger
from persona.store.memories import MemoryRows
from persona.store.probes import ProbeLog
from persona.store.reminders import Reminders
from persona.store.states import States
from persona.store.transcripts import Transcripts

_NO_CHARACTER = ""


@dataclass(frozen=True)
class App:
    """`parts` and `engine` are those of the character whose home it was opened on."""

    parts: Parts
    database: Database
    engine: Engine
    troupe: Troupe
    desk: Desk
    schedule: Schedule


@asynccontextmanager
async def open_app(
    settings: Settings,
    home: Home,
    *,
    talking: bool = True,
    stored: bool = True,
    clock: Clock | None = None,
    rng: Random | None = None,
    observer: Observer | None = None,
    weather: Weather | None = None,
) -> AsyncIterator[App]:
    """An app that is not `talking` needs no model. One that is not `stored` opens no database.

    Nothing recurs until its schedule is started.
    """
    clock = clock or SystemClock()
    async with AsyncExitStack() as stack:
        endpoints = resolve_endpoints(settings.llm) if talking else []
        models = [Model(endpoint, settings.llm, clock) for endpoint in endpoints]
        url = settings.database_url.get_secret_value() if settings.database_url else None
        database = await Database.open(url, home, clock) if stored else Database(None)
        pictures, weather = PictureFetcher(settings.images.allowed_hosts), weather or Weather(clock)
        meaning = Meaning(settings.memory, clock)
        stack.push_async_callback(database.close)
        for close in (pictures.close, weather.close, meaning.close, *(m.close for m in models)):
            stack.push_async_callback(close)
        await finish_moves(database, home)
        states = States(database, _NO_CHARACTER)
        common = Common(
            settings=settings,
            home=home.of(""),
            clock=clock,
            rng=rng or Random(),
            database=database,
            models=models,
            budget=Budget(settings, Ledger(database), states, clock),
            guards=Guards(settings.limits, clock),
            pictures=pictures,
            meaning=meaning,
            library=Library(home, clock),
            linter=build_linter(settings.speech),
            outlets={},
            observer=observer,
        )
        troupe = Troupe(common, states, lambda member: build_character(common, member))
        stack.push_async_callback(troupe.close)
        schedule = Schedule(troupe, weather)
        stack.push_async_callback(schedule.stop)
        if talking:
            await _get_ready(troupe, schedule)
        theater = Theater(troupe)
        forgetting = Forgetting(common, troupe.at_work, theater)
        stack.push_async_callback(theater.close)
        desk = Desk(Services(troupe, theater, Invitations(common, states), weather, forgetting))
        engine = troupe.engine(home)
        yield App(engine.parts, database, engine, troupe, desk, schedule)


def build_character(common: Common, home: Home) -> Parts:
    settings, database, character = common.settings, common.database, home.key
    states, reminders = States(database, character), Reminders(database, character)
    stickers = StickerHabit(Stickers(home, home.character / "stickers", common.rng))
    transcripts = Transcripts(database, character, keeps=settings.keep_messages_days > 0)
    memories = Memories(MemoryRows(database, character), states, common.meaning, common.clock)
    probing = Probing(memories, states, ProbeLog(database, character))
    lore = Lore(home, home.character, settings, states, transcripts)
    modesty = Modesty(states, has_thoughts=settings.has("thoughts"))
    shame_shows_at = modesty.shame_shows_at if settings.has("modesty") else None
    activity = Activity(database, character, settings.zone)
    # In the order in which they brief a turn: a later one sees what the earlier ones said.
    faculties: dict[FacultyName, Faculty] = {
        "time": TimeSense(settings.zone),
        "safety": Safety(states, settings.safety),
        "reading": Empathy(),
        "thoughts": Thoughts(memories if settings.has("memory") else None),
        "memory": Remembering(memories, probing, settings),
        "corrections": Heeding(states),
        "knowledge": Knowledge(common.library),
        "lore": lore,
        "relations": Relations(states, settings.zone),
        "feelings": Feelings(states, settings.zone, shame_shows_at),
        "modesty": modesty,
        "modes": Modes(settings.zone),
        "growth": Growth(Record(states, activity, memories.counts, settings.zone)),
        "reminders": Reminding(reminders, settings.zone),
        "stickers": stickers,
    }
    chosen = [each for name, each in faculties.items() if settings.has(name)]
    shared: dict[str, Any] = vars(common) | {"home": home}
    return Parts(
        **shared,
        character=character,
        files=CharacterFiles(home, "" if home.member else settings.fallback_persona),
        faculties=Faculties([Relic(states, settings.zone), *chosen]),
        stickers=stickers,
        lore=lore,
        memories=memories,
        transcripts=transcripts,
        journal=Journal(database, character),
        states=states,
        standings=Standings(states),
        reminders=reminders,
    )


async def _get_ready(troupe: Troupe, schedule: Schedule) -> None:
    parts = troupe.everyone()[0].parts
    if not await parts.journal.latest(1):
        logger.info(
            "聊天原文会在本机保留 {} 天（PERSONA__KEEP_MESSAGES_DAYS）。"
            "最近的聊天会发给模型的服务商，想起来的记忆{}（PERSONA__MEMORY__TO_MODEL）",
            parts.settings.keep_messages_days,
            "也会" if parts.settings.memory.to_model else "不会",
        )
    for engine in troupe.everyone():
        engine.parts.files.read()  # so that the log shows what is wrong before anyone speaks
        await wake_up(engine.parts)  # ahead of tidying, which expires the traces that it counts
    await schedule.tidy()
    await parts.database.catch_up()
