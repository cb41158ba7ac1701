"""`qq-persona check`."""

import asyncio
from dataclasses import asdict, replace
from typing import Annotated

import typer

from persona.app import open_app
from persona.character import Character, CharacterFiles
from persona.character.files import SOURCE_NAMES
from persona.cli.home import Here
from persona.cli.lore import read_review
from persona.cli.options import AsJson
from persona.cli.showing import show_prompt
from persona.cli.terminal import print_json, say
from persona.core.log import log_to_stderr
from persona.core.turn import Scene
from persona.llm.exchange import Prompt
from persona.operations.explain import preview_prompt


def check(
    scene: Annotated[Scene, typer.Option(help="预览哪个场景的提示词。")] = Scene.GROUP,
    as_json: AsJson = False,
) -> None:
    """检查人设和风格，预览提示词。不连 QQ，也不调用模型。"""
    here = Here.read()
    character = read_character(here)
    character = replace(character, findings=(*character.findings, *read_review(here).findings))
    if as_json:
        print_json(_report(character))
        return
    show_prompt(asyncio.run(_preview(here, scene)))
    show_character(character)


async def _preview(here: Here, scene: Scene) -> Prompt:
    async with open_app(here.settings, here.home, talking=False, stored=False) as app:
        return await preview_prompt(app.parts, scene)


def read_character(here: Here) -> Character:
    log_to_stderr("ERROR")  # the caller shows the findings, and once is enough
    return CharacterFiles(here.home, here.settings.fallback_persona).read()


def show_character(character: Character) -> None:
    persona, style = character.persona, character.style
    name = persona.name or "没有名字"
    say(f"人设（{SOURCE_NAMES[character.source]}）：{name}，{len(persona.traits)} 条性格")
    counts = f"{len(style.sections)} 个小节，{style.rule_count} 条规则"
    say(f"风格（{SOURCE_NAMES[character.style_source]}）：{counts}")
    for finding in character.findings:
        say(str(finding), "yellow")
    if not character.findings:
        say("没有发现问题。", "green")


def _report(character: Character) -> dict[str, object]:
    persona, style = character.persona, character.style
    return {
        "persona": {
            "source": character.source,
            "name": persona.name,
            "traits": len(persona.traits),
        },
        "style": {
            "source": character.style_source,
            "sections": len(style.sections),
            "rules": style.rule_count,
        },
        "findings": [asdict(finding) for finding in character.findings],
    }
