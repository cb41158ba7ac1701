"""PERSONA.md and STYLE.md, filled in line by line."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from persona.character.converting.result import Conversion
from persona.character.model import PERSONA_FILE, STYLE_FILE
from persona.character.style_file import parse_style

_BARS = re.compile("[|｜丨│∣]")
_LABELLED = re.compile("[^:：]{1,16}[:：]")


class Sheet:
    def __init__(self, conversion: Conversion) -> None:
        self.identity = [f"名字：{conversion.name}"]
        self.background: list[str] = []
        self.scenes: dict[str, list[str]] = defaultdict(list)
        self.modes: dict[str, list[str]] = {}
        self._traits: list[str] = []
        self._rules: list[str] = []
        self._conversion = conversion

    def set_nature(self, lines: Iterable[str]) -> None:
        """Other tools describe a personality as a whole, which is what the base trait is."""
        if nature := _BARS.sub("/", "；".join(line.rstrip("。；") for line in lines)):
            label = "表现：" if _LABELLED.match(nature) else ""
            self._traits = [f"[x] 本色｜底色｜0.7｜平时｜{label}{nature}"]

    def add_rules(self, rules: Iterable[str]) -> None:
        """One that `check` would warn of is written down switched off."""
        for rule in dict.fromkeys(rules):
            if findings := parse_style(f"## 总体\n- {rule}\n")[1]:
                self._conversion.warnings.append(
                    f"「{rule[:24]}」在 {STYLE_FILE} 里先停用了：{findings[0].why}"
                )
            self._rules.append(f"[ ] {rule}" if findings else rule)

    def write(self) -> None:
        persona = [
            f"# {self._conversion.name}\n",
            _section("## 身份", self.identity),
            _section("## 背景", self.background),
            _section("## 性格", self._traits),
            _nested("## 场景", self.scenes),
            _nested("## 模式", self.modes),
        ]
        style = ["# 说话方式\n", _section("## 总体", self._rules)]
        for name, parts in ((PERSONA_FILE, persona), (STYLE_FILE, style)):
            self._conversion.files[name] = "\n".join(filter(None, parts)).encode()


def _section(heading: str, lines: list[str]) -> str:
    return "".join([f"{heading}\n", *(f"- {line}\n" for line in lines)]) if lines else ""


def _nested(heading: str, sections: Mapping[str, list[str]]) -> str:
    body = "".join(_section(f"### {title}", lines) for title, lines in sections.items())
    return body and f"{heading}\n{body}"
