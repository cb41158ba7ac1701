"""PERSONA.md: who the character is."""

from collections import defaultdict
from dataclasses import replace

from persona.character.guidance import take_guidance
from persona.character.limit import fit
from persona.character.model import PERSONA_FILE, Finding, Persona
from persona.character.outline import Block, Item, flatten, read_outline, split_label
from persona.character.report import Report, quoted
from persona.character.traits import parse_traits
from persona.character.words import section_named, spellings
from persona.core.folding import fold
from persona.core.turn import Scene

MAX_PERSONA_CHARS = 12_000

_SCENES = spellings(
    {
        Scene.PRIVATE: "私信 私讯 私聊时 私聊场景",
        Scene.GROUP: "群组 群聊时 群聊场景",
        Scene.UNPROMPTED: "主动搭话时",
        Scene.POKED: "戳一戳 被戳 被戳一戳时",
    }
)
PERSONA_SECTIONS = _SCENES | spellings(
    {
        "身份": "身分 身份信息 身份设定 基本信息 基本资料",
        "背景": "背景故事 背景设定",
        "性格": "个性 性格特点 性格特征 性格特质 性格设定",
        "场景": "情景 情境 场景设定",
    }
)
_KEYS = spellings({"名字": "姓名 名称 角色名 name", "自称": "", "与群的关系": ""})
_DEEPEST_SECTION = 3


def parse_persona(text: str) -> tuple[Persona, list[Finding]]:
    report = Report(PERSONA_FILE)
    blocks, guidance = take_guidance(read_outline(text, PERSONA_SECTIONS, report), report)
    sections = _gather(blocks, report)
    sections = fit(sections, MAX_PERSONA_CHARS, report)
    identity = [item for item in sections.get("身份", []) if not _is_unfilled(item)]
    persona = Persona(
        name=_name(identity, report),
        identity=_texts(identity),
        background=_texts(sections.get("背景", [])),
        traits=parse_traits(sections.get("性格", []), report),
        scenes={scene: _texts(sections[scene]) for scene in Scene if sections.get(scene)},
        guidance=guidance,
    )
    return persona, report.findings()


def _gather(blocks: list[Block], report: Report) -> dict[str, list[Item]]:
    """The enabled items of each section and each scene."""
    preamble, *headed = blocks
    sections: dict[str, list[Item]] = defaultdict(list)
    if loose := flatten(preamble.items):
        why = "这些文字不在任何小节里，按「身份」处理"
        report.add(loose[0].line, "NO_SECTION", why, "把它们放到「## 身份」或「## 背景」下面")
        sections["身份"] += loose
    for block in _known_blocks(headed, report):
        if block.section == "场景":
            _share_among_scenes(block.items, sections, report)
        elif block.section == "性格":
            sections["性格"] += [item for item in block.items if item.enabled]
        elif block.section:
            sections[block.section] += flatten(block.items)
    return sections


def _known_blocks(blocks: list[Block], report: Report) -> list[Block]:
    known: list[Block] = []
    seen: set[str] = set()
    left_out: Block | None = None
    for block in blocks:
        # A stray `#` does not take every later section with it.
        if left_out and block.level > max(left_out.level, 2):
            continue
        if block.section:
            if block.section in seen:
                why = f"「{block.section}」出现了不止一次，内容合在一起用"
                report.add(block.line, "DUPLICATE_SECTION", why, "把它们并成一节")
            seen.add(block.section)
            known.append(block)
            left_out = None
        elif known and not left_out and block.level > max(known[-1].level, _DEEPEST_SECTION):
            known[-1].items += _under_lead_in(block)
        else:
            why = f"不认识{quoted(block.title)}这个小节，整节都没有用上"
            fix = (
                "把内容挪到身份、背景或性格下面；"
                "场景下面只能有私聊、群聊、主动搭话、被戳一戳这四个小节"
            )
            report.add(block.line, "UNKNOWN_SECTION", why, fix)
            left_out = block
    return known


def _under_lead_in(block: Block) -> list[Item]:
    """A minor heading's items, as if its title were a line that introduces them."""
    if not block.title:
        return block.items
    lead_in = Item(block.line, block.title.removesuffix("：") + "：")
    return [lead_in, *(replace(item, parent=item.parent or block.line) for item in block.items)]


def _share_among_scenes(items: list[Item], sections: dict[str, list[Item]], report: Report) -> None:
    """Text directly under 场景 goes to the scene that it names, or else to all of them."""
    scene_of: dict[int | None, str] = {}
    general: list[Item] = []
    for item in items:
        label, value = split_label(item.text)
        if scene := section_named(label or item.text, _SCENES):
            item = replace(item, text=value if label else "")
        elif not (scene := scene_of.get(item.parent)):
            general.append(item)
            continue
        scene_of[item.line] = scene
        if item.text and item.enabled:
            sections[scene].append(item)
    if general := flatten(general):
        why = "这些文字直接写在「场景」下面，每个场景都会用上"
        fix = "只想用在一个场景，就放到「### 私聊」这样的小节下面"
        report.add(general[0].line, "NO_SCENE", why, fix)
        for every_scene in Scene:
            sections[every_scene] += general


def _key(item: Item) -> str | None:
    return _KEYS.get(fold(split_label(item.text)[0]).replace(" ", ""))


def _is_unfilled(item: Item) -> bool:
    return _key(item) is not None and not split_label(item.text)[1]


def _name(identity: list[Item], report: Report) -> str:
    names = [(item.line, split_label(item.text)[1]) for item in identity if _key(item) == "名字"]
    if not names:
        return ""
    name = names[0][1]
    for line, other in names[1:]:
        if other != name:
            why = f"名字写了不止一个，用的是前面的{quoted(name)}"
            report.add(line, "SECOND_NAME", why, "只留一个；别名写到 character.toml 的 aliases 里")
    return name


def _texts(items: list[Item]) -> tuple[str, ...]:
    return tuple(item.text for item in items)
