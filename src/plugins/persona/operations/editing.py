"""A character's file while it is being edited and not yet saved."""

from dataclasses import replace

from persona.character import Character, Finding, parse_persona, parse_style
from persona.character.model import PERSONA_FILE
from persona.character.names import called
from persona.core.errors import FileError
from persona.core.files import MAX_FILE_BYTES


def whole(text: str) -> str:
    """A file that lacks its last line end can be taken for one that is half saved."""
    return text if text.endswith("\n") else text + "\n"


def as_drafted(saved: Character, name: str, text: str) -> Character:
    """The character with `text` in place of that file, and with the findings of that text only."""
    if len(text.encode(errors="replace")) > MAX_FILE_BYTES:
        raise FileError(f"{name} 超过了 1 MB 的上限", "删减内容")
    if name == PERSONA_FILE:
        persona, findings = parse_persona(whole(text))
        aliases = (each for each in saved.names if each != called(saved.persona.name))
        names = tuple(filter(None, [called(persona.name), *aliases]))
        drafted, is_empty = replace(saved, persona=persona, names=names), persona.is_empty
    else:
        style, findings = parse_style(whole(text))
        drafted, is_empty = replace(saved, style=style), style.is_empty
    if is_empty:
        why = "没有能用的内容，存了也还是用原来的"
        return replace(saved, findings=(Finding(name, 0, "EMPTY", why, "在小节标题下面写上内容"),))
    return replace(drafted, findings=tuple(findings))
