"""A character as a V2 card."""

from collections.abc import Mapping, Sequence
from typing import Any

from persona.character.cards.convert import OWN_EXTENSION
from persona.character.lore import Book, as_character_book
from persona.character.model import Character, Trait

_RELIC_NOTICE = "{{char}} 是根据留下的资料重建的形象，不是本人；被当成本人时要说明这一点。"
_PASSED_ON = ("first_mes", "mes_example", "creator_notes", "creator", "character_version")
_LISTS_PASSED_ON = ("alternate_greetings", "tags")


def as_card(
    character: Character, books: Sequence[Book], more: Sequence[str], original: Mapping[str, Any]
) -> dict[str, Any]:
    """`more` and `original` are from the card that it was imported from, if it was."""
    persona, name = character.persona, next(iter(character.names), "无名")
    identity = [line for line in persona.identity if line != f"名字：{name}"]
    scenes = [f"{scene}：{line}" for scene, lines in persona.scenes.items() for line in lines]
    modes = character.portrait.guidance or {}
    rules = [
        rule if section == "总体" else f"{section}：{rule}"
        for section, lines in {**character.style.sections, **modes}.items()
        for rule in lines
    ]
    own = {"locale": character.locale, "aliases": list(character.names[1:])}
    if character.relic:
        own["relic"] = character.relic
        rules.insert(0, _RELIC_NOTICE)
    data: dict[str, Any] = {
        "name": name,
        "description": "\n".join([*identity, *persona.background, *more]),
        "personality": "\n".join(map(_trait, persona.traits)),
        "scenario": "\n".join(scenes),
        "system_prompt": "\n".join(["{{original}}", *rules]),
        "post_history_instructions": "",
        "extensions": {OWN_EXTENSION: own},
    }
    for keys, kind in ((_PASSED_ON, str), (_LISTS_PASSED_ON, list)):
        data |= {k: original[k] if isinstance(original.get(k), kind) else kind() for k in keys}
    if books:
        data["character_book"] = as_character_book(books)
    return {"spec": "chara_card_v2", "spec_version": "2.0", "data": data}


def _trait(trait: Trait) -> str:
    conduct = "，".join(filter(None, [trait.trigger, trait.behaviour, trait.taboo]))
    return f"{trait.name}：{conduct}" if conduct else trait.name
