"""What each parser is fed, and what must hold of the result. It may refuse with its own error."""

import asyncio
import json
import tempfile
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from persona.character import parse_persona, parse_style
from persona.character.cards import ORIGINAL, card_in_png, convert_card, parse_card, with_card
from persona.character.lore import as_character_book, parse_book, read_json
from persona.character.lore.library import Library
from persona.character.options import parse_options
from persona.character.shipped import builtin
from persona.core.env_file import read_environment, update_env_file
from persona.core.errors import PersonaError
from persona.core.files import decode
from persona.core.home import Home
from persona.core.settings import LlmSettings
from persona.core.settings_loader import load_server_settings, load_settings
from persona.llm.dialects import Anthropic, OpenAi
from persona.llm.errors import ModelError
from persona.llm.events import read_events
from persona.llm.exchange import Progress
from persona.llm.model import Model
from persona.llm.providers import resolve_endpoints
from persona.mind import when
from persona.operations.bundle.format import read_bundle, write_bundle
from persona.operations.bundle.rows import checked
from persona.speech.draft import MAX_BUBBLES
from tests.support.clock import ManualClock
from tests.support.drafts import drafted, new_draft, texts
from tests.support.lore import activate, book, entry
from tests.support.model_server import sse, stream
from tests.support.process import PERSONA, STYLE


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: list[str | bytes]
    sources: tuple[str, ...]
    """The parser's files, whose own words the mutator draws on."""


def markdown(parse):
    def check(data):
        text = decode(data, "PERSONA.md")
        for finding in parse(text)[1]:
            assert 0 <= finding.line <= len(text.splitlines()) + 1, finding
            str(finding).encode()

    return check


def draft(data):
    """However the stream is cut up, the bubbles are the same, and each can be sent."""
    reply = data.decode(errors="ignore")
    whole, pieces, size = drafted(reply), new_draft(), len(data) % 7 + 1
    for start in range(0, len(reply), size):
        pieces.feed(reply[start : start + size])
    pieces.finish()
    assert (pieces.ready, pieces.markers) == (whole.ready, whole.markers)
    assert len(whole.ready) <= MAX_BUBBLES
    for text in texts(whole):
        assert text.strip() and text.encode()
        assert not set(text) & set("\ufdd0\ufdd1\ufdd2\ufdd3")
    drafted(reply, cut_off=True)


_LOOP = asyncio.new_event_loop()
_SETTINGS = LlmSettings(base_url="http://127.0.0.1/v1", model="never-called")
_MODEL = Model(resolve_endpoints(_SETTINGS)[0], _SETTINGS, ManualClock())


def events(data):
    async def chunks(size):
        for start in range(0, len(data), size):
            yield data[start : start + size]

    async def read(dialect, size):
        _MODEL._dialect, progress, said = dialect, Progress(), []
        with suppress(ModelError):
            async for event in read_events(chunks(size)):
                said.append(_MODEL._read(event, progress))
        return "".join(said), progress

    for dialect in (OpenAi(), Anthropic()):
        cut, whole = (_LOOP.run_until_complete(read(dialect, n)) for n in (13, len(data) + 1))
        assert cut == whole


def lore(data):
    parsed = parse_book(read_json(data, "book.json"), "book.json")
    for fired in activate(Library([parsed]), "我在月港学C++", "a cat, #夏祭").fired:
        fired.text.encode()
    exported = json.dumps(as_character_book([parsed]), allow_nan=False).encode()
    assert len(parse_book(read_json(exported, "b"), "b").entries) == len(parsed.entries)


def _converted(card):
    """What an import writes must be readable by the code that loads a character."""
    files = convert_card(card).files if card else {}
    for name, content in files.items():
        if name.endswith(".json") and name != ORIGINAL:
            parse_book(json.loads(content), name)
        elif name.endswith(".toml"):
            assert parse_options(content.decode())[0]
        elif name == "PERSONA.md":
            assert not parse_persona(content.decode())[0].is_empty


def card(data):
    _converted(parse_card(read_json(data, "card.json"), "card.json"))


def png(data):
    _converted(card_in_png(data, "card.png"))


_SCRATCH = tempfile.TemporaryDirectory()


def env(data):
    """Setting one name changes no other."""
    home = Home(Path(_SCRATCH.name))
    home.env_file.write_bytes(data)
    before = read_environment(home)
    with suppress(PersonaError):
        load_server_settings(before)
    with suppress(PersonaError):
        load_settings(before)
    update_env_file(home, {"NEWLY_SET": "it's #1"})
    assert read_environment(home) == before | {"NEWLY_SET": "it's #1"}


def bundle(data):
    read = read_bundle(data)
    checked(read.tables)
    assert read_bundle(write_bundle(read)).files == read.files


def times(data):
    text = data.decode(errors="ignore")
    when.asks_for_reminder(text), when.promises_reminder(text), when.read_duration(text)
    for now in (
        datetime(2027, 12, 31, 23, 59, tzinfo=ZoneInfo("Asia/Shanghai")),
        datetime(2026, 3, 8, 1, 30, tzinfo=ZoneInfo("America/New_York")),  # its clocks change
    ):
        if due := when.read_time(text, now):
            assert 0 < due.timestamp() - now.timestamp() <= timedelta(days=367).total_seconds()
            when.describe(due, now)


def _json(value):
    return json.dumps(value, ensure_ascii=False)


_ENTRIES = [
    entry("{{char}}住在{{random:东,西}}边 {{roll:2d6}} {{setvar::a::1}}{{time}}", "月港", depth=2),
    entry("@@depth 1\n猫在月港", "/c(a+)t/i", keysecondary=["夏祭"], group="g", probability=90),
    entry("常驻", order=1, position=4, role=1, sticky=2, extensions={"scan_depth": 1}),
]
_CARD = {
    "name": "小满",
    "nickname": "满满",
    "description": "{{char}}在花店上班。\n<START>\n{{user}}: 早\n{{char}}: *笑* 早呀",
    "personality": "爽快, 嘴硬",
    "first_mes": "来啦",
    "alternate_greetings": ["嗨"],
    "mes_example": "<START>\n{{user}}: 在吗\n{{char}}: 在",
    "system_prompt": "{{original}} 句子短",
    "extensions": {"depth_prompt": {"prompt": "别忘了猫", "depth": 4, "role": "system"}},
    "character_book": {"entries": _ENTRIES[:1]},
}
_ROW = {"id": "a1", "chat": "group:1", "person": "2", "name": "阿青", "text": "关火"}
_TABLES = {
    "reminders": [_ROW | {"due": "2026-03-11T04:00:00+00:00"}],
    "states": [{"chat": "", "person": "", "name": "standing", "value": "{}"}],
}
_FILES = {"PERSONA.md": {"text": "小满"}, "stickers/开心.png": {"base64": "gA=="}}
_BUNDLE = {"format": "qq-persona-bundle", "version": 1, "id": "AYOU-01"}
_REPLIES = [
    "<think>先哄她</think>小满：（歪头）好耶(≧▽≦)。\n[[表情:开心]][[@阿青]] **看** https://a.b/c?d=1",
    "【【心想：嗯\n哦】】\n```python\nx = [[1]]\n```\n1. 好[[提醒:8点｜起]]\n阿青：嗯[[沉默]]",
]
_STREAMS = [
    "".join(stream("早", "呀").body),
    sse({"type": "message_start", "message": {"usage": {"input_tokens": 3}}})
    + sse({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "早"}}),
    _json({"choices": [{"message": {"content": [{"type": "text", "text": "早"}]}}], "usage": {}}),
    _json({"error": {"code": 429, "message": "slow down", "type": "rate_limit"}}),
]
_ENV = """PORT=8080 # 端口\nexport SUPERUSERS=[\n"1",\n2]\nPERSONA__LLM__API_KEY：“sk-1”
PERSONA__LLM__FALLBACKS='[{"model":"a","prices":[1,2,3]}]'\nPERSONA__TIMEZONE=Asia/Shanghai
PERSONA__RHYTHM__SLEEP_HOURS=01:00-08:00\nPERSONA__LLM__BASE_URL="http://${PORT}/v1"
"""
_TIMES = [
    "明天早上八点半",
    "一个半小时后",
    "下周五 20:15",
    "2026-03-12T08:00+08:00",
    "3月5号提醒我",
]

TARGETS = {
    "persona": Target(markdown(parse_persona), [PERSONA, builtin("PERSONA.md")], ("character/*",)),
    "style": Target(markdown(parse_style), [STYLE, builtin("STYLE.md")], ("character/*",)),
    "options": Target(
        markdown(parse_options),
        ['locale = "zh-TW"\naliases = ["满满"]\nrelic = true\n[proactive]\n'],
        ("character/options", "character/proactive"),
    ),
    "draft": Target(draft, _REPLIES, ("speech/*",)),
    "events": Target(events, _STREAMS, ("llm/dialects", "llm/errors", "llm/events")),
    "lore": Target(
        lore, [_json(book(*_ENTRIES)), _json({"entries": _ENTRIES})], ("character/lore/*",)
    ),
    "card": Target(
        card,
        [_json(_CARD), _json({"spec": "chara_card_v3", "data": _CARD})],
        ("character/cards/*", "character/lore/macros"),
    ),
    "png": Target(
        png, [with_card(None, {"name": "小满", "scenario": "花店"})], ("character/cards/png",)
    ),
    "env": Target(env, [_ENV], ("core/env_file", "core/settings", "core/hours")),
    "bundle": Target(
        bundle,
        [_json(_BUNDLE | {"files": _FILES, "tables": _TABLES})],
        ("operations/bundle/*", "store/tables"),
    ),
    "times": Target(times, _TIMES, ("mind/when/*",)),
}
