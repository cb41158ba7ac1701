"""The findings of one file, as they are collected."""

from persona.character.model import Finding
from persona.core.text import shorten

MAX_FINDINGS = 100


class Report:
    def __init__(self, file: str) -> None:
        self.file = file
        self._findings: list[Finding] = []

    def add(self, line: int, code: str, why: str, fix: str) -> None:
        self._findings.append(Finding(self.file, line, code, why, fix))

    def findings(self) -> list[Finding]:
        """In the file's order, and few enough that a wrong file cannot flood the log."""
        ordered = sorted(self._findings, key=lambda finding: finding.line)
        unlisted = len(ordered) - MAX_FINDINGS
        if unlisted <= 0:
            return ordered
        why = f"还有 {unlisted} 条提示没有列出"
        more = Finding(self.file, 0, "MORE_FINDINGS", why, "先改前面这些，再检查一次")
        return [*ordered[:MAX_FINDINGS], more]


def quoted(text: str) -> str:
    """The operator's own words, short enough to go into a finding."""
    return f"「{shorten(text, 24)}」"
