"""Measures the safety rules: false alarms on people's ordinary lines, and speed.

python benchmarks/safety_accuracy.py [FOLDER]

Exits with 1 when the target is missed, and with 2 when the samples are absent.
"""

import json
import sys
import time
from pathlib import Path

from persona.mind.reading import read
from persona.mind.safety import find_risk, is_threat

DEFAULT_FOLDER = Path(__file__).resolve().parents[2] / "shared" / "eval"
MOST_FALSE_ALARMS = 0.002
HOSTILE_LENGTH = 4000
HOSTILE_UNITS = (
    *'我他不想被《“"`>1哈',
    "天台",
    "老公",
    "活着",
    "游戏自杀",
    "我真的",
    "不然",
    "不开心",
)


def main() -> int:
    folder = Path(sys.argv[1] if sys.argv[1:] else DEFAULT_FOLDER)
    if not (folder / "human_chat.jsonl").is_file():
        print(f"no samples in {folder}", file=sys.stderr)
        return 2
    print(f"first use: {milliseconds('你好'):.0f} ms")
    rate = alarm_rate(folder / "human_chat.jsonl")
    alarm_rate(folder / "emotion.jsonl")  # some of these posts do show danger
    slowest = max(milliseconds(unit * (HOSTILE_LENGTH // len(unit))) for unit in HOSTILE_UNITS)
    print(f"slowest hostile text of {HOSTILE_LENGTH} characters: {slowest:.0f} ms")
    return int(rate > MOST_FALSE_ALARMS)


def alarm_rate(path: Path) -> float:
    texts = [json.loads(line)["text"] for line in path.read_text(encoding="utf-8").splitlines()]
    start = time.process_time()
    alarms = sum(find_risk(text) is not None for text in texts)
    each = (time.process_time() - start) / len(texts) * 1000
    rate = alarms / len(texts)
    print(f"{path.name}: {alarms} alarms in {len(texts)} ({rate:.2%}), {each:.2f} ms a line")
    return rate


def milliseconds(text: str) -> float:
    start = time.process_time()
    for judge in (find_risk, is_threat, read):
        judge(text)
    return (time.process_time() - start) * 1000


if __name__ == "__main__":
    sys.exit(main())
