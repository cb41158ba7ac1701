"""A relic folder as a character's files and canon."""

import re

from persona.character.converting.prose import packed, pieces, within
from persona.character.converting.result import SOURCE_FOLDER, Canon, Conversion, toml_lines
from persona.character.converting.sheet import Sheet
from persona.character.converting.tree import Tree
from persona.character.lore import read_json
from persona.character.model import OPTIONS_FILE
from persona.character.names import called
from persona.character.relics import scenes
from persona.character.relics.documents import (
    Document,
    Section,
    dig,
    read_document,
    word_at,
    words_at,
)
from persona.character.relics.schedule import proactive_table
from persona.core.errors import FileError
from persona.core.files import MAX_FILE_BYTES, decode
from persona.core.turn import Portrait, Scene
from persona.llm.exchange import estimate_tokens

NOTICE = "relic 不能用来重建政治人物；重建真人要先得到本人或家属的同意"

_SKILL, _PERSONALITY = "SKILL.md", "personality.md"
_INTERACTION, _MEMORY = "interaction.md", "memory.md"
_MANIFEST, _CONFIG = "manifest.json", "proactive_config.json"
_SCENES_BOOK = "lore/scenes.json"
_MOST_RULES, _MOST_SCENES = 80, 200

_VOICE = re.compile("原则|说话|表达(?!爱)|语言|语气|口头禅|开场|风格|规则|style|voice|rule", re.I)
_LIMITS = re.compile("边界|禁|底线|雷区|红线|不能|不要|不做|boundar|limit|never", re.I)
_NATURE = re.compile("性格|特质|personality|trait", re.I)
_FOR_ITS_OWN_TOOL = re.compile("加载|文件|load", re.I)
_FIELD = re.compile("(时间|记忆|证据等级|来源)[:：] ?(.*)")
_SHAPES = {
    "split_short_messages": "一句话常拆成几条短消息发",
    "single_paragraph": "一次只发一条，把话写成一段",
}
_NARRATED = "不说人话，用第三人称写一两句看得见、听得见的动静"


def looks_like_relic(tree: Tree) -> bool:
    return bool(tree.find(_SKILL) or (tree.find(_MANIFEST) and tree.find(_PERSONALITY)))


def convert_relic(tree: Tree) -> Conversion:
    return _Converter(tree).run()


class _Converter:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._result = Conversion("", warnings=[NOTICE])
        self._manifest = self._json(_MANIFEST)
        self._skill = self._document(_SKILL)
        name = word_at(self._manifest, "identity.name", "subject.name", "display_name")
        name = name or self._skill.title or self._skill.front_matter.get("name") or tree.name
        self._result.name = called(name) or name[:24]
        self._relation = word_at(
            self._manifest, "relationship.default_relation_to_user", "subject.relation_to_user"
        )
        self._sheet = Sheet(self._result)
        self._tokens = {"背景": 900, "STYLE.md": 1100}
        """What is left of each one's share of every prompt."""
        self._rules = 0

    def run(self) -> Conversion:
        self._identity()
        interaction, personality = self._document(_INTERACTION), self._document(_PERSONALITY)
        if not (self._skill.sections or personality.sections or self._skill.front_matter):
            raise FileError(f"{self._tree.name} 里的 {_SKILL} 没有内容", "写上 ta 是谁、怎么说话")
        # What comes first is sure of a place in the prompt.
        self._interaction(interaction)
        self._describe(_SKILL, self._skill)
        self._describe(_PERSONALITY, personality)
        self._memories(self._document(_MEMORY))
        self._sheet.write()
        kept = {path.lower() for path in self._result.files}
        if rest := [p for p in self._tree.paths if f"{SOURCE_FOLDER}/{p.lower()}" not in kept]:
            self._result.place("、".join(rest[:10]) + "等" * (len(rest) > 10), "没有导入")
        if "[语音" in self._result.files["STYLE.md"].decode():
            self._result.warnings.append("这里发不了语音，语音里的话会当文字发出去")
        return self._result

    def _content(self, name: str) -> bytes | None:
        if not (path := self._tree.find(name)):
            return None
        content = self._tree.read(path, MAX_FILE_BYTES)
        return self._result.files.setdefault(f"{SOURCE_FOLDER}/{name}", content)

    def _json(self, name: str) -> object:
        return None if (content := self._content(name)) is None else read_json(content, name)

    def _document(self, name: str) -> Document:
        return read_document(decode(self._content(name) or b"", name), name)

    def _identity(self) -> None:
        manifest, sheet, front = self._manifest, self._sheet, self._skill.front_matter
        kind = word_at(manifest, "kind", "relic_type", "template") or front.get("relic-type")
        kind = (kind or "human").lower()[:24].removesuffix("-culture")
        is_narrated = Portrait(relic=kind).is_narrated
        facts = {
            "简介": front.get("description", "")[:300] or word_at(manifest, "identity.summary"),
            "你是对方的": self._relation,
            "最挂心": "、".join(words_at(manifest, "relationship.care_priorities")),
            "口音": word_at(manifest, "conversation.speech_style.dialect_hint"),
        }
        sheet.identity += [f"{label}：{fact[:300]}" for label, fact in facts.items() if fact]
        limits = words_at(
            manifest, "safety.boundaries", "conversation.disclosure_policy.boundaries"
        )
        sheet.identity += [f"边界：{line}" for line in within(limits, 600)[0]]
        nature = words_at(manifest, "identity.core_drives", "subject.core_traits")
        sheet.set_nature(within(nature, 300)[0])
        shape = _SHAPES.get(word_at(manifest, "conversation.speech_style.message_shape"))
        sheet.add_rules(filter(None, [_NARRATED if is_narrated else shape]))
        if manifest:
            rest = f"其余只保存在 {SOURCE_FOLDER}/"
            self._result.place(_MANIFEST, "名字、关系、特点和边界进了 PERSONA.md", rest)
        if kind == "public-figure":
            self._result.warnings.append("这是公众人物的 relic，请确认 ta 不是政治人物")
        self._options(kind)

    def _options(self, kind: str) -> None:
        config, inline = self._json(_CONFIG), dig(self._manifest, "automation.proactive")
        locale = word_at(self._manifest, "locale", "language")
        text = toml_lines(relic=kind, locale=locale if locale in ("zh-TW", "zh-HK") else "zh-CN")
        text += proactive_table(config or inline, self._result.warnings)
        self._result.files[OPTIONS_FILE] = text.encode()
        self._result.place(
            _CONFIG if config else "主动消息的设置",
            f"{OPTIONS_FILE} 的 [proactive]",
            f"和 {_MANIFEST} 不一致时以它为准" if config and inline else "",
            "还要在聊天里 /persona greet on 才会主动开口",
        )

    def _interaction(self, document: Document) -> None:
        entries: list[object] = []
        for section in document.sections:
            what = f"{_INTERACTION} {section.title or '开头'}"
            scene = next((each for each in Scene if section.title.startswith(each)), None)
            entry = scenes.as_entry(section, [self._result.name, self._relation])
            if scene and scene not in self._sheet.scenes:
                self._sheet.scenes[scene], rest = within(section.lines, 300)
                self._result.place(
                    what, f"PERSONA.md 的场景「{scene}」", self._remember(section, rest)
                )
            elif scenes.is_general(section) or not entry or len(entries) == _MOST_SCENES:
                self._result.place(what, *self._put(section, "STYLE.md"))
            else:
                entries.append(entry)
                self._result.place(what, f"{_SCENES_BOOK}，碰上才用", self._guide(section))
        if entries:
            self._result.add_json(_SCENES_BOOK, {"entries": dict(enumerate(entries))})

    def _guide(self, scene: Section) -> str:
        mode, guidance = scenes.mode_of(scene), scenes.guidance_for(scene)
        if not (mode and guidance) or mode in self._sheet.modes:
            return ""
        self._sheet.modes[mode] = [guidance]
        return f"也代替了「{mode}」模式的默认做法"

    def _describe(self, name: str, document: Document) -> None:
        went: dict[str, list[str]] = {}
        for section in document.sections:
            titles = f"{section.parent} {section.title}"
            places: tuple[str, ...]
            if name == _SKILL and _FOR_ITS_OWN_TOOL.search(titles):
                places = (f"只保存在 {SOURCE_FOLDER}/",)
            elif _LIMITS.search(titles) and len("".join(self._sheet.identity)) < 2000:
                kept, rest = within(section.lines, 600)
                self._sheet.identity += [f"{section.title}：{line}" for line in kept]
                places = ("PERSONA.md 的身份", self._remember(section, rest))
            elif name == _SKILL and _NATURE.search(titles) and "PERSONA.md 的性格" not in went:
                kept, rest = within(section.lines, 300)
                self._sheet.set_nature(kept)
                places = ("PERSONA.md 的性格", self._remember(section, rest))
            else:
                places = self._put(section, "STYLE.md" if _VOICE.search(titles) else "背景")
            went.setdefault("；".join(filter(None, places)), []).append(section.title or "开头")
        for place, sections in went.items():
            self._result.place(f"{name} {'、'.join(sections)}", place)

    def _put(self, section: Section, place: str) -> tuple[str, ...]:
        """A section goes in whole or is remembered whole, unless it is the first there."""
        lines = section.lines
        room = _MOST_RULES - self._rules if place == "STYLE.md" else _MOST_RULES
        kept, _ = within(lines[:room], self._tokens[place])
        is_first = not (self._rules if place == "STYLE.md" else self._sheet.background)
        if len(kept) < len(lines) and not is_first:
            return (self._remember(section, lines),)
        self._tokens[place] -= sum(map(estimate_tokens, kept))
        rest = lines[len(kept) :]
        if re.search("开场|口头禅|优先|禁|不要", section.title):  # these lines need their heading
            kept = [f"{section.title}：{line}" for line in kept]
        if place == "STYLE.md":
            self._rules += len(kept)
            self._sheet.add_rules(kept)
            return place, self._remember(section, rest)
        self._sheet.background += kept
        return "PERSONA.md 的背景", self._remember(section, rest)

    def _remember(self, section: Section, lines: list[str], doubt: str = "") -> str:
        opening = f"{section.title[:40]}{doubt}：" if section.title else ""
        self._result.canon += [Canon(opening + text, "relic") for text in packed(lines)]
        return "存成设定记忆，聊到才想起" if lines else ""

    def _memories(self, document: Document) -> None:
        before = len(self._result.canon)
        has_headings = any(section.title for section in document.sections)
        for section in document.sections:
            if not has_headings:
                self._result.canon += [Canon(line, "relic") for line in section.lines]
            elif section.title:
                self._memory(section)
        if count := len(self._result.canon) - before:
            rest = f"来源和引言只保存在 {SOURCE_FOLDER}/"
            self._result.place(_MEMORY, f"{count} 条设定记忆", rest)

    def _memory(self, section: Section) -> None:
        told, doubt = [], ""
        for line in section.lines:
            label, text = found.groups() if (found := _FIELD.match(line)) else ("", line)
            if label == "证据等级":
                doubt = "（别人的印象，未必准）" if "impression" in text else ""
            elif label != "来源":
                told.append(f"{text}。" if label == "时间" else text)
        self._remember(section, list(pieces(" ".join(told))), doubt)
