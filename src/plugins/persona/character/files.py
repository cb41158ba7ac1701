"""The character of this turn: the files as they are now, or the best that can stand in."""

import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Literal

from persona.character.folder import Folder, Sight
from persona.character.model import (
    OPTIONS_FILE,
    PERSONA_FILE,
    STYLE_FILE,
    Character,
    Finding,
    Persona,
    Style,
)
from persona.character.names import called
from persona.character.options import Options, parse_options, relic_in_broken
from persona.character.persona_file import PERSONA_SECTIONS, parse_persona
from persona.character.shipped import builtin
from persona.character.style_file import STYLE_SECTIONS, parse_style
from persona.character.watched import WatchedFile
from persona.core.errors import FileError
from persona.core.files import decode
from persona.core.home import Home
from persona.core.log import logger

SETTING = "PERSONA__FALLBACK_PERSONA"

_RECENT_SECONDS = 0.02
SOURCE_NAMES = {
    "file": "文件",
    "previous": "上一个完好的版本",
    "settings": "设置",
    "builtin": "内置",
}


class CharacterFiles:
    def __init__(self, home: Home, settings_persona: str = "") -> None:
        self._folder = Folder(home)
        self._from_settings, self._settings_findings = _parse_setting(settings_persona)
        self._has_said_setting_is_ignored = False
        last_resort = "设置里的人设" if self._from_settings else "内置人设"
        self._persona_file = WatchedFile(
            home, PERSONA_FILE, parse_persona, PERSONA_SECTIONS, last_resort
        )
        self._style_file = WatchedFile(home, STYLE_FILE, parse_style, STYLE_SECTIONS, "内置风格")
        self._options = Options()
        self._read_at = float("-inf")
        self._sights: dict[str, Sight] = {}
        self._findings: dict[str, tuple[Finding, ...]] = {}
        self._character = Character(
            _builtin_persona(), _builtin_style(), "builtin", "builtin", self._options.locale, (), ()
        )

    def recent(self) -> Character:
        """For chatter, which can come too fast to look at the disk for each line of it."""
        return (
            self._character if time.monotonic() - self._read_at < _RECENT_SECONDS else self.read()
        )

    def read(self) -> Character:
        """Never raises. It parses and logs only the files whose bytes have changed."""
        sights, self._read_at = self._folder.look(), time.monotonic()
        if sights != self._sights:
            self._take_in(sights)
        self._persona_file.write_last_good()
        self._style_file.write_last_good()
        return self._character

    def _take_in(self, sights: dict[str, Sight]) -> None:
        for name, load in (
            (PERSONA_FILE, self._load_persona),
            (STYLE_FILE, self._load_style),
            (OPTIONS_FILE, self._load_options),
        ):
            if sights[name] != self._sights.get(name):
                self._findings[name] = load(sights[name])
                for finding in self._findings[name]:
                    logger.warning("{}", finding)
        self._sights = sights
        self._character = replace(
            self._character,
            locale=self._options.locale,
            relic=self._options.relic,
            proactive=self._options.proactive,
            names=_distinct([called(self._character.persona.name), *self._options.aliases]),
            findings=tuple(finding for found in self._findings.values() for finding in found),
        )

    def _load_persona(self, sight: Sight) -> tuple[Finding, ...]:
        version = self._persona_file.version(sight)
        findings = version.findings
        source: Literal["file", "previous", "settings", "builtin"]
        if version.content:
            persona, source = version.content, version.source
        else:
            persona = self._from_settings or _builtin_persona()
            source = "settings" if self._from_settings else "builtin"
            findings += self._settings_findings
        if source == "file" and self._from_settings and not self._has_said_setting_is_ignored:
            self._has_said_setting_is_ignored = True
            logger.info("有 {}，所以没有用 {} 里的人设", PERSONA_FILE, SETTING)
        name = called(persona.name) or "没有名字"
        logger.info("人设（{}）：{}，{} 条性格", SOURCE_NAMES[source], name, len(persona.traits))
        self._character = replace(self._character, persona=persona, source=source)
        return findings

    def _load_style(self, sight: Sight) -> tuple[Finding, ...]:
        version = self._style_file.version(sight)
        style = version.content or _builtin_style()
        source: Literal["file", "previous", "builtin"]
        source = version.source if version.content else "builtin"
        counts = len(style.sections), style.rule_count
        logger.info("风格（{}）：{} 个小节，{} 条规则", SOURCE_NAMES[source], *counts)
        self._character = replace(self._character, style=style, style_source=source)
        return version.findings

    def _load_options(self, sight: Sight) -> tuple[Finding, ...]:
        """A file that cannot be used leaves the options as they were."""
        if sight.failure:
            return (Finding(OPTIONS_FILE, 0, "UNREADABLE", *sight.failure),)
        try:
            text = decode(sight.content or b"", OPTIONS_FILE)
        except FileError as error:
            return (Finding(OPTIONS_FILE, 0, "UNDECODABLE", error.cause, error.fix),)
        options, findings = parse_options(text)
        relic = self._options.relic or relic_in_broken(text)
        self._options = options or replace(self._options, relic=relic)
        return (*sight.findings, *findings)


def _parse_setting(text: str) -> tuple[Persona | None, tuple[Finding, ...]]:
    if not text.strip():
        return None, ()
    # A shell, or single quotes in .env, leaves `\n` as two characters.
    persona, findings = parse_persona(text if "\n" in text else text.replace("\\n", "\n"))
    if persona.is_empty:
        why, fix = "里面没有能用的内容，先用内置人设", "写一句话介绍角色，或者删掉这项设置"
        return None, (Finding(SETTING, 0, "EMPTY", why, fix),)
    # One plain sentence is a proper setting, so the lack of headings is no fault here.
    return persona, tuple(replace(f, file=SETTING) for f in findings if f.code != "NO_SECTION")


def _distinct(names: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, names)))


@cache
def _builtin_persona() -> Persona:
    return parse_persona(builtin(PERSONA_FILE))[0]


@cache
def _builtin_style() -> Style:
    return parse_style(builtin(STYLE_FILE))[0]
