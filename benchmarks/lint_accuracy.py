"""Measures the speech lint and the repeat guard on public samples.

python benchmarks/lint_accuracy.py ../shared/eval
"""

import argparse
import hashlib
import json
import timeit
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from persona.speech.lint import Linter
from persona.speech.repeats import Exchange, find_repeat

SHORT = 50
REMEMBERED = 8
TYPICAL_REPLY = "刚关门风好大差点把招牌吹跑了\n你那边下雨没有啊\n记得把阳台的衣服收一下不然又白洗"


def load_groups(folder: Path) -> dict[str, list[str]]:
    replies = _rows(folder / "assistant_replies.jsonl")
    played = [row["text"] for row in replies if row["source"].startswith("characterbench")]
    assistant = [row["text"] for row in replies if not row["source"].startswith("characterbench")]
    return {
        "assistant": assistant,
        "assistant, short": [text for text in assistant if len(text) <= SHORT],
        "role-play": played,
        "human": [row["text"] for row in _rows(folder / "human_chat.jsonl")],
    }


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def is_held_out(text: str) -> bool:
    """Rules are written from the other half only."""
    return hashlib.sha256(text.encode()).digest()[0] % 2 == 1


def block_rate(texts: Sequence[str]) -> float:
    """Length findings are hints by default, so they play no part."""
    linter = Linter()
    blocked = sum(any(each.level == "block" for each in linter.check(text)) for text in texts)
    return blocked / len(texts)


def false_repeats(texts: Sequence[str]) -> int:
    """How many lines are taken for a repeat of the unrelated lines before them."""
    said = [Exchange("", text) for text in texts]
    return sum(
        find_repeat(text, "", said[max(0, at - REMEMBERED) : at]) is not None
        for at, text in enumerate(texts)
    )


def milliseconds(call: Callable[[], object]) -> float:
    calls = 200
    return min(timeit.repeat(call, number=calls, repeat=5)) / calls * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the two .jsonl files of samples")
    groups = load_groups(parser.parse_args().folder)

    print(f"{'blocked':18}{'development':>16}{'held out':>16}{'all':>16}")
    for name, texts in groups.items():
        development = [text for text in texts if not is_held_out(text)]
        held_out = [text for text in texts if is_held_out(text)]
        cells = [
            f"{block_rate(part):.1%} of {len(part)}" for part in (development, held_out, texts)
        ]
        print(f"{name:18}" + "".join(f"{cell:>16}" for cell in cells))
    for name in ("human", "role-play"):
        print(f"false repeats, {name}: {false_repeats(groups[name])} of {len(groups[name])}")

    linter = Linter()
    earlier = [Exchange("在干嘛", text) for text in groups["role-play"][:REMEMBERED]]
    serial = count()  # Keeps the reply out of the repeat guard's cache.
    lint_time = milliseconds(lambda: linter.check(TYPICAL_REPLY))
    guard_time = milliseconds(lambda: find_repeat(f"{TYPICAL_REPLY}{next(serial)}", "嗯", earlier))
    print(f"a 40-character reply: lint {lint_time:.2f} ms, repeat guard {guard_time:.2f} ms")


if __name__ == "__main__":
    main()
