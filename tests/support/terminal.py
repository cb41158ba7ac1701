"""Running a command in the test's own process, which is quicker than starting one."""

import gc
import io
import json
import os
import sys
from dataclasses import dataclass

import pytest
from loguru import logger

from persona.cli import main
from tests.support.process import KEY, clean_environment


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Terminal:
    def __init__(self, home, monkeypatch, capsys):
        self.home = home
        self._patch, self._capsys = monkeypatch, capsys
        monkeypatch.chdir(home)
        monkeypatch.setattr(os, "environ", clean_environment())

    def use(self, model):
        llm = {"BASE_URL": model.url, "API_KEY": KEY, "MODEL": "scripted"}
        os.environ |= {f"PERSONA__LLM__{name}": value for name, value in llm.items()}
        os.environ["PERSONA__PACE"] = "0"

    def __call__(self, *arguments, stdin=b""):
        if isinstance(stdin, list):
            stdin = "".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in stdin)
        content = stdin.encode() if isinstance(stdin, str) else stdin
        self._patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content), "utf-8"))
        self._capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main(list(arguments))
        gc.unfreeze()  # a real process would have ended
        logger.remove()
        return Result(exit_.value.code, *self._capsys.readouterr())
