"""How long the console's pages take over tables of 100,000 rows each.

python benchmarks/console_speed.py [ROWS]
"""

import asyncio
import statistics
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from persona.conversation.standing import Standing
from persona.core.chat import Chat, Message, Person
from persona.core.log import log_to_stderr
from persona.core.memory import Kind, Memory
from persona.core.trace import Call, Outcome, Reason, Trace
from persona.core.turn import Scene
from persona.mind.relations import Relation
from persona.operations.growth import wake_up
from persona.store.memories import Lookup
from persona.store.tables import memories, reminders
from tests.support.console import Console

CHATS, DAYS, BATCH = 200, 30, 5000
PAGES = (
    "/",
    "/why",
    "/why?start=100",
    "/why?chat=group:7",
    "/why?show=failed",
    "/mind",
    "/mind?start={last}",
    "/mind?q=没有这个词",
    "/mind/relations",
    "/mind/growth",
    "/mind/audits",
    "/chats",
    "/chats?q=99999",
    "/chats/reminders",
    "/chats/reminders?start={last}",
)


async def fill(parts, rows):
    database, now, call = parts.database, parts.clock.now(), Call("scripted", input_tokens=900)
    blank = Memory(None, Kind.FACT, "", now, now)
    memory = parts.memories.rows.insert(blank, Lookup("", "", 0)).compile().params
    add_memory, add_reminder = memories.insert(), reminders.insert()
    for start in range(0, rows, BATCH):
        batch = [
            Message(
                Chat("group", str(n % CHATS)),
                Person(str(10**6 + n), f"群友{n}"),
                f"第 {n} 句，今晚去老街吃火锅吗",
                now - timedelta(days=DAYS * (1 - n / rows)),
                own=n % 2 == 1,
            )
            for n in range(start, min(start + BATCH, rows))
        ]
        writers = (
            parts.transcripts.add,
            lambda m: parts.journal.record(trace_of(m, call), m.speaker.number),
            lambda m: parts.budget.ledger.record(call, m.at, "default", m.chat, None),
            lambda m: database.write(add_memory, memory | memory_of(m)),
            lambda m: database.write(add_reminder, reminder_of(m)),
            lambda m: parts.states.put(relation_of(m), m.chat, m.speaker.number),
            lambda m: parts.states.put(Standing(account="1"), Chat("private", m.speaker.number)),
        )
        for write in writers:
            for message in batch:
                write(message)
            await database.flush()
    await wake_up(parts)  # as a start does


def trace_of(message, call):
    heard = message.chat, message.at, Scene.GROUP, Reason.MENTIONED, [message.id]
    return Trace(*heard, outcome=Outcome.SPOKE, calls=[call], first_bubble_seconds=1.2)


def memory_of(message):
    return {"id": message.id, "chat": str(message.chat), "gist": message.text}


def reminder_of(message):
    due, (person, name) = message.at + timedelta(days=DAYS), message.speaker
    row = {"id": message.id, "character": "default", "chat": str(message.chat), "due": due}
    return row | {"person": person, "name": name, "text": message.text}


def relation_of(message):
    return Relation(name=message.speaker.name, closeness=int(message.speaker.number) % 97)


async def main(rows):
    log_to_stderr("ERROR")
    with tempfile.TemporaryDirectory() as folder:
        console = Console(Path(folder), SimpleNamespace(url="http://127.0.0.1/never-called"))
        await console.start()
        await fill(console.app.parts, rows)
        print(f"{rows:,} rows a table; median of 5, in ms")
        for address in (each.format(last=rows - 30) for each in PAGES):
            times = []
            for _ in range(5):
                started = time.perf_counter()
                await console.page(address)
                times.append(time.perf_counter() - started)
            print(f"{1000 * statistics.median(times):7.0f}  {address}")
        await console.stop()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 100_000))
