import pytest
from hypothesis import given
from hypothesis import strategies as st

from persona.character import Trait, parse_persona, parse_style
from persona.character.options import parse_options
from persona.core.turn import Scene

PERSONA = """\
## 身份
- 名字：小满
- 自称：我
## 背景
- 在花店打工
## 性格
- [x] 随和｜底色｜0.7｜平时｜不急不躁
- [ ] 怕生｜点缀｜0.3｜见生人｜话少
- 嘴馋｜点缀｜0.5｜提到吃的｜来精神｜不抢别人的
## 场景
### 私聊
- 放松
### 群聊
- 话短
### 主动搭话
- 说小事
### 被戳一戳
- 哼一声
"""
STYLE = "## 总体\n- 句子短\n- 爱反问\n## 标点\n- 爱用问号\n## 群聊\n- 接一句就够\n"
TYPINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "ascii marks": lambda text: text.replace("｜", " | ").replace("：", ": "),
    "star bullets": lambda text: text.replace("- ", "* "),
    "numbers": lambda text: text.replace("- ", "1. "),
    "capital x": lambda text: text.replace("[x]", "[X]"),
    "no space": lambda text: text.replace("# ", "#").replace("- ", "-"),
    "traditional": lambda text: text.translate(
        str.maketrans("场动话总体标点缀", "場動話總體標點綴")
    ),
    "comments": lambda text: text.replace("\n## ", " <!-- 注 -->\n<!--\n## 旧\n- 旧\n-->\n## "),
    "fence": lambda text: f"```markdown\n{text}```\n",
    "title": lambda text: f"# 小满\n\n{text}",
    "bold": lambda text: text.replace("名字", "**名字**"),
}


def places(findings):
    return [(finding.line, finding.code) for finding in findings]


def test_sections_traits_and_scenes():
    persona, findings = parse_persona(PERSONA)
    assert (persona.name, persona.identity) == ("小满", ("名字：小满", "自称：我"))
    assert persona.background == ("在花店打工",)
    assert persona.traits == (
        Trait("随和", True, 0.7, "平时", "不急不躁", ""),
        Trait("嘴馋", False, 0.5, "提到吃的", "来精神", "不抢别人的"),
    )
    assert persona.scenes == {
        Scene.PRIVATE: ("放松",),
        Scene.GROUP: ("话短",),
        Scene.UNPROMPTED: ("说小事",),
        Scene.POKED: ("哼一声",),
    }
    assert not findings


@pytest.mark.parametrize("retype", TYPINGS.values(), ids=TYPINGS)
def test_every_way_of_typing_reads_the_same(retype):
    persona, findings = parse_persona(retype(PERSONA))
    # Only headings and keywords are folded, so prose keeps its traditional characters.
    assert repr(persona).replace("話短", "话短") == repr(parse_persona(PERSONA)[0])
    assert not findings
    assert parse_style(retype(STYLE)) == parse_style(STYLE)


@pytest.mark.parametrize("extra", ["## 秘密\n- 怕黑\n### 私聊\n- 怕鬼\n", "### 深夜\n- 怕黑\n"])
def test_an_unknown_persona_heading_is_left_out_whole(extra):
    persona, findings = parse_persona(PERSONA + extra)
    assert persona == parse_persona(PERSONA)[0]
    assert places(findings) == [(19, "UNKNOWN_SECTION")]


def test_a_second_base_becomes_an_accent_and_a_disabled_one_does_not_count():
    rows = [f"- [{box}] 稳｜底色｜0.5｜平时｜话少\n" for box in " xx"]
    persona, findings = parse_persona("## 性格\n" + "".join(rows))
    assert [trait.is_base for trait in persona.traits] == [True, False]
    assert places(findings) == [(4, "SECOND_BASE")]


@pytest.mark.parametrize("line", ["嘴馋｜爱吃", "嘴馋：爱吃", "嘴馋｜点缀｜爱吃"])
def test_too_few_fields_give_a_name_and_a_description(line):
    persona, findings = parse_persona(f"## 性格\n- {line}")
    assert persona.traits == (Trait("嘴馋", False, 0.5, "", "爱吃", ""),)
    assert places(findings) == [(2, "TRAIT_FIELDS")]


@pytest.mark.parametrize(
    ("cell", "strength", "warns"),
    [("60%", 0.6, False), ("０．６", 0.6, False), ("7", 1, True), ("nan", 0.5, True)],
)
def test_strength_is_from_zero_to_one(cell, strength, warns):
    persona, findings = parse_persona(f"## 性格\n- 嘴馋｜点缀｜{cell}｜饿了｜找吃的")
    assert persona.traits == (Trait("嘴馋", False, strength, "饿了", "找吃的", ""),)
    assert places(findings) == [(2, "TRAIT_STRENGTH")] * warns


def test_a_long_background_does_not_cost_the_traits():
    persona, findings = parse_persona(PERSONA.replace("在花店打工", "花" * 20_000))
    assert len(persona.background[0]) < 12_000 and len(persona.traits) == 2
    assert places(findings) == [(5, "TOO_LONG")]


def test_missing_style_sections_are_not_filled_in():
    style, _ = parse_style(STYLE)
    assert (list(style.sections), style.rule_count) == (["总体", "标点", "群聊"], 4)


def test_loose_and_unknown_style_text_joins_the_general_section():
    style, findings = parse_style("句子短\n## 口头禅\n- 好耶\n## 表情包\n- 少发\n## 私聊\n- 多问")
    assert style.sections == {
        "总体": ("句子短", "口头禅：好耶"),
        "表情包": ("少发",),
        "私聊": ("多问",),
    }
    assert places(findings) == [(1, "NO_SECTION"), (2, "UNKNOWN_SECTION")]


MARKS = ["\n", "\n- ", "\n  - ", "\n## ", "\n#### ", "\n```\n", "\n---\n", "<!--", "-->", "[ ]"]
WORDS = ["身份", "性格", "场景", "私聊", "总体", "底色", "名字", "不要", "逗号", "1/2", "aliases="]
LINES = PERSONA.splitlines(keepends=True)
PIECES = st.sampled_from([*MARKS, *WORDS, *LINES, *'｜：，「」→["]']) | st.text(max_size=3)


@given(st.text() | st.lists(PIECES, min_size=10, max_size=60).map("".join))
def test_parsing_never_raises(text):
    assert sum(trait.is_base for trait in parse_persona(text)[0].traits) <= 1
    for parse in (parse_persona, parse_style, parse_options):
        assert all(finding.why and finding.fix for finding in parse(text)[1])
