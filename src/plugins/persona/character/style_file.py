"""STYLE.md: how the character talks."""

from dataclasses import replace

from persona.character.advice import advise
from persona.character.guidance import take_guidance
from persona.character.limit import fit
from persona.character.model import STYLE_FILE, Finding, Style
from persona.character.outline import LONGEST_LABEL, Block, Item, flatten, read_outline
from persona.character.report import Report, quoted
from persona.character.words import spellings

MAX_STYLE_CHARS = 6_000

_GENERAL = "总体"
_SECTIONS = {
    _GENERAL: "整体 总则 通用 总体风格 整体风格",
    "标点": "标点符号",
    "表情包": "表情 贴图",
    "私聊": "私信 私讯 私聊时",
    "群聊": "群组 群聊时",
}
STYLE_SECTIONS = spellings(_SECTIONS)


def parse_style(text: str) -> tuple[Style, list[Finding]]:
    """The style, with warnings about the file's form and advice on its rules."""
    report = Report(STYLE_FILE)
    blocks, guidance = take_guidance(read_outline(text, STYLE_SECTIONS, report), report)
    sections = _gather(blocks, report)
    sections = fit(sections, MAX_STYLE_CHARS, report)
    for rules in sections.values():
        advise(rules, report)
    texts = {name: tuple(rule.text for rule in rules) for name, rules in sections.items() if rules}
    return Style(texts, guidance), report.findings()


def _gather(blocks: list[Block], report: Report) -> dict[str, list[Item]]:
    sections: dict[str, list[Item]] = {name: [] for name in _SECTIONS}
    preamble, *headed = blocks
    if loose := flatten(preamble.items):
        why = "这些文字不在任何小节里，按「总体」处理"
        report.add(loose[0].line, "NO_SECTION", why, "把它们放到「## 总体」下面")
        sections[_GENERAL] += loose
    seen: set[str] = set()
    for block in headed:
        rules = flatten(block.items)
        if block.section is None:
            why = f"不认识{quoted(block.title)}这个小节，里面的内容按「总体」处理"
            fix = f"小节只有{'、'.join(_SECTIONS)}这五个，把内容挪到其中一个下面"
            report.add(block.line, "UNKNOWN_SECTION", why, fix)
            sections[_GENERAL] += _titled(rules, block.title)
            continue
        if block.section in seen:
            why = f"「{block.section}」出现了不止一次，内容合在一起用"
            report.add(block.line, "DUPLICATE_SECTION", why, "把它们并成一节")
        seen.add(block.section)
        sections[block.section] += rules
    return sections


def _titled(rules: list[Item], title: str) -> list[Item]:
    """Rules keep their heading: without its 禁止, a list of bans would read as a list of orders."""
    if not 0 < len(title) <= LONGEST_LABEL:
        return rules
    return [replace(rule, text=f"{title.removesuffix('：')}：{rule.text}") for rule in rules]
