"""`qq-persona lint`."""

from dataclasses import asdict
from typing import Annotated

import typer

from persona.cli.check import read_character
from persona.cli.home import Here
from persona.cli.terminal import answer_lines, is_interactive, print_json, read_line, say
from persona.conversation.review import build_linter
from persona.speech.lint import Finding, advice_for


def lint(
    text: Annotated[str | None, typer.Argument(help="不写就从标准输入读，一行一句。")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help='每行读一个 {"text"}，写一个 {"findings"}。')
    ] = False,
) -> None:
    """看一句话会不会因为太像客服或作文而被拦下。"""
    here = Here.read()
    linter, locale = build_linter(here.settings.speech), read_character(here).locale

    def findings(reply: str) -> list[Finding]:
        return linter.check(reply, locale=locale)

    def report(reply: str) -> dict[str, object]:
        return {"findings": [asdict(finding) for finding in findings(reply)]}

    if as_json and text is not None:
        print_json(report(text))
    elif as_json:
        answer_lines(lambda request: report(request["text"]), "text")
    else:
        if text is None and is_interactive():
            say("一行输入一句，Ctrl-C 结束。", dim=True)
        for reply in iter(read_line, None) if text is None else [text]:
            _show(findings(reply))


def _show(findings: list[Finding]) -> None:
    for finding in findings:
        blocks = finding.level == "block"
        phrase = f"「{finding.phrase}」" if finding.phrase else ""
        verdict = (
            f"{'拦下' if blocks else '提示'} [{finding.code}] {phrase}{advice_for(finding.code)}"
        )
        say(verdict, "red" if blocks else "yellow")
    if not findings:
        say("没有问题。", "green")
