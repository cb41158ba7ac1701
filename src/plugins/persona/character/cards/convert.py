"""A card's fields as a character's files. What a prompt cannot afford becomes canon."""

import re
from pathlib import PurePath
from typing import Any

from persona.character.cards.dialogue import USER, clashes_in, examples, split_dialogue, spoken
from persona.character.cards.reading import Card
from persona.character.converting.prose import in_quotes, lines_of, packed, plain, within
from persona.character.converting.result import (
    PICTURE_FILE,
    SOURCE_FOLDER,
    Canon,
    Conversion,
    toml_lines,
)
from persona.character.converting.sheet import Sheet
from persona.character.lore import MacroContext, expand_macros, parse_book
from persona.character.lore.fields import as_number
from persona.character.lore.model import Position
from persona.character.model import OPTIONS_FILE
from persona.character.options import parse_options
from persona.core.errors import FileError
from persona.core.text import shorten
from persona.llm.exchange import estimate_tokens

ORIGINAL = f"{SOURCE_FOLDER}/card.json"
CANON_ORIGIN = "card"
OWN_EXTENSION = "qq-persona"
MAX_FIELD_CHARS = 200_000

# In tokens: these are paid for on every turn.
_DESCRIPTION, _SHORT_FIELD, _INSTRUCTIONS, _EXAMPLES, _DEPTH_ZERO = 1500, 450, 600, 300, 150
_MOST_RULES, _MOST_GREETINGS = 40, 8
_BETWEEN_GREETINGS = "\x1e"
_LONGEST_NAME = 60
_ROLES = {"user": "user", "1": "user", "assistant": "assistant", "2": "assistant"}
_BOOK, _NOTES = "lore/card-book.json", "lore/card-notes.json"
_CHAT_RULES = (
    "这是在 QQ 上打字，只写发出去的话，不写动作、旁白和状态栏",
    "句子短，一次一两句，对方用什么语言就用什么语言",
)
_KEPT = f"只保存在 {ORIGINAL}，不发给模型"
_REST_KEPT = f"放不下的部分只保存在 {ORIGINAL}"
_MACROS_OF_NO_USE = re.compile(
    r"\{\{(?:original|description|personality|scenario|persona)\}\}", re.I
)


def convert_card(card: Card) -> Conversion:
    return _Converter(card).run()


class _Converter:
    def __init__(self, card: Card) -> None:
        self._card = card
        self._left = dict(card.fields)
        """Fields are taken out as they are placed, so that none can go unreported."""
        if isinstance(extensions := self._left.get("extensions"), dict):
            del self._left["extensions"]
            self._left |= {f"extensions.{key}": value for key, value in extensions.items()}
        name = plain(self._raw("name")) or plain(PurePath(card.file_name).stem)
        self._result = Conversion(shorten(name, _LONGEST_NAME))
        self._nickname = shorten(plain(self._raw("nickname")), _LONGEST_NAME)
        self._char = self._nickname or self._result.name
        self._names = (self._char, self._result.name)
        self._sheet = Sheet(self._result)
        self._clashes: dict[str, list[str]] = {}
        self._is_described = False

    def run(self) -> Conversion:
        result = self._result
        result.place("name", "PERSONA.md 的身份")
        self._options()
        self._description()
        self._nature_and_setting()
        self._sheet.add_rules(_CHAT_RULES)
        self._system_prompt()
        self._examples()
        self._notes()
        self._book()
        self._the_rest()
        if not (self._is_described or _BOOK in result.files):
            result.warnings.append("卡里没有读到人物设定，要自己写进 PERSONA.md")
        self._sheet.write()
        result.add_json(ORIGINAL, self._card.original)
        result.warnings += [
            f"{'、'.join(names)} 里有{clash}，和聊天的写法冲突；回复不像聊天时就删掉它们"
            for clash, names in self._clashes.items()
        ]
        return result

    def _raw(self, name: str, between: str = "\n") -> str:
        """A value with no text in it stays among the rest."""
        if not (text := _as_text(self._left.get(name), between)):
            return ""
        del self._left[name]
        if len(text) > MAX_FIELD_CHARS:
            cause = f"{self._card.file_name} 的 {name} 超过了 {MAX_FIELD_CHARS} 字的上限"
            raise FileError(cause, "把长篇设定挪进世界书")
        return text

    def _take(self, name: str, between: str = "\n") -> str:
        text = _MACROS_OF_NO_USE.sub("", self._raw(name, between))
        for clash in clashes_in(text):
            self._clashes.setdefault(clash, []).append(name)
        return expand_macros(text, self._char, USER, MacroContext()).strip()

    def _fit(self, name: str, lines: list[str], tokens: int, place: str) -> list[str]:
        kept, rest = within(lines, tokens)
        canon = [Canon(text, CANON_ORIGIN) for text in packed(rest)]
        self._result.canon += canon
        if lines:
            self._is_described = True
            more = f"太长，其余存成 {len(canon)} 条设定记忆，聊到才想起" if canon else ""
            self._result.place(name, f"PERSONA.md 的{place}", more)
        return kept

    def _options(self) -> None:
        own = self._left.pop(f"extensions.{OWN_EXTENSION}", None)
        known = ("locale", "aliases", "relic")
        values = {key: own[key] for key in known if key in own} if isinstance(own, dict) else {}
        if parse_options(toml_lines(**values))[1]:
            values = {}
        if values:
            self._result.place(f"extensions.{OWN_EXTENSION}", OPTIONS_FILE)
        if self._nickname:
            values["aliases"] = [self._nickname]
            self._result.place("nickname", f"{OPTIONS_FILE} 的别名")
        if values:
            self._result.files[OPTIONS_FILE] = toml_lines(**values).encode()

    def _description(self) -> None:
        facts, talk = split_dialogue(self._take("description"), self._names)
        lines = lines_of(facts) + lines_of(talk)
        self._sheet.background += self._fit("description", lines, _DESCRIPTION, "背景")

    def _nature_and_setting(self) -> None:
        nature = lines_of(self._take("personality"))
        self._sheet.set_nature(self._fit("personality", nature, _SHORT_FIELD, "性格"))
        setting = self._fit("scenario", lines_of(self._take("scenario")), _SHORT_FIELD, "背景")
        self._sheet.background += [f"处境：{line}" for line in setting]

    def _system_prompt(self) -> None:
        lines = [line for line in lines_of(self._take("system_prompt")) if line not in _CHAT_RULES]
        kept, _ = within(lines[:_MOST_RULES], _INSTRUCTIONS)
        self._sheet.add_rules(kept)
        if lines:
            self._result.place("system_prompt", "STYLE.md", _REST_KEPT * (kept != lines))

    def _examples(self) -> None:
        text = self._take("mes_example")
        self._add_examples("mes_example", text, list(examples(text, self._names)), _EXAMPLES)
        greeting = self._take("first_mes")
        self._add_examples("first_mes", greeting, _openers([greeting]), _EXAMPLES)
        for name in ("alternate_greetings", "group_only_greetings"):
            listed = self._left.get(name)
            count = len(listed) if isinstance(listed, list) else 1
            self._left[name] = listed[:_MOST_GREETINGS] if isinstance(listed, list) else listed
            text = self._take(name, _BETWEEN_GREETINGS)
            what = f"{name}（{count} 条）"
            self._add_examples(what, text, _openers(text.split(_BETWEEN_GREETINGS)), _EXAMPLES // 3)

    def _add_examples(self, name: str, text: str, lines: list[str], tokens: int) -> None:
        kept, rest = within(lines, tokens)
        self._sheet.add_rules(kept)
        if kept:
            went = "STYLE.md 的例句（只取说出口的话，长的取开头）"
            self._result.place(name, went, _REST_KEPT if rest else "")
        elif text:
            self._result.place(name, _KEPT)

    def _notes(self) -> None:
        """What a card wants said within or after the history is what a constant entry does."""
        note = self._left.pop("extensions.depth_prompt", None)
        note = note if isinstance(note, dict) else {"prompt": note}
        self._left["extensions.depth_prompt"] = note.get("prompt")
        entries: list[dict[str, Any]] = []
        for name, asked, role in (
            ("post_history_instructions", 0, "system"),
            ("extensions.depth_prompt", note.get("depth", 4), note.get("role")),
        ):
            kept, rest = within(lines_of(self._take(name)), _SHORT_FIELD)
            if not (content := "\n".join(kept)):
                continue
            number = as_number(asked)
            depth = 4 if number is None or number < 0 else int(number)
            depth = depth or int(estimate_tokens(content) > _DEPTH_ZERO)
            entries.append(
                {"comment": name, "content": content, "key": [], "constant": True}
                | {"position": Position.AT_DEPTH, "depth": depth, "preventRecursion": True}
                | {"role": _ROLES.get(str(role).lower(), "system")}
            )
            went = f"{_NOTES} 的常驻条目，深度 {depth}"
            self._result.place(name, went, _REST_KEPT if rest else "")
        if entries:
            self._result.add_json(_NOTES, {"entries": dict(enumerate(entries))})

    def _book(self) -> None:
        if not (data := self._left.pop("character_book", None)):
            if world := self._left.get("extensions.world"):
                name = shorten(plain(str(world)), _LONGEST_NAME)
                self._result.warnings.append(f"卡片关联的世界书「{name}」不在卡里，要另外导入")
            return
        try:
            book = parse_book(data, "character_book")
        except FileError as error:
            self._result.place("character_book", _KEPT)
            self._result.warnings.append(error.cause)
            return
        self._result.add_json(_BOOK, data)
        self._result.place("character_book", f"{_BOOK}，{len(book.entries)} 个条目")
        self._result.warnings += book.problems[:10]

    def _the_rest(self) -> None:
        card, result = self._card, self._result
        if card.picture:
            result.files[PICTURE_FILE] = card.picture
            result.place("图片", PICTURE_FILE)
        if card.unused_files:
            result.place(f"包里另外 {len(card.unused_files)} 个文件", "这里用不上，没有导入")
        if names := [
            plain(k) for k, value in self._left.items() if value not in (None, "", [], {})
        ]:
            result.place(shorten("、".join(names), 600), _KEPT)
        if self._left.get("extensions.regex_scripts"):
            result.warnings.append("卡片带的正则脚本在这里不会运行")


def _as_text(value: object, between: str = "\n") -> str:
    """Cards written by hand or by a model have lists and objects where the spec has text."""
    if isinstance(value, dict):
        texts = ((key, _as_text(each, "；")) for key, each in value.items())
        return between.join(f"{key}：{text}" for key, text in texts if text)
    if isinstance(value, list):
        return between.join(filter(None, (_as_text(each, "；") for each in value)))
    return "" if value is None or isinstance(value, bool) else str(value)


def _openers(greetings: list[str]) -> list[str]:
    return [f"你开口时说过{in_quotes(words)}" for words in map(spoken, greetings) if words]
