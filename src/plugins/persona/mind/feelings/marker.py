"""`[[心情:喜悦+10]]`, in the spellings that models use."""

import re
from collections.abc import Iterable

from persona.core.folding import fold
from persona.core.turn import Marker
from persona.mind.bounds import clamp
from persona.mind.emotion import Emotion
from persona.mind.feelings.nature import MOST_A_TURN, NATURES

MARKER = "心情"
GUIDE = f"[[心情:喜悦+10]] 你心情有起伏才写，好坏都照实，有：{'、'.join(Emotion)}"

_LONGEST = 200
_OTHER_NAMES = {
    Emotion.JOY: "开心 快乐 愉快 愉悦",
    Emotion.TRUST: "信赖 安心",
    Emotion.ANTICIPATION: "好奇 兴奋",
    Emotion.SURPRISE: "震惊 意外",
    Emotion.GRATITUDE: "感动 感谢",
    Emotion.CALM: "放松",
    Emotion.ANGER: "恼火 不爽",
    Emotion.SADNESS: "伤心 失落 委屈 不开心",
    Emotion.DISGUST: "嫌弃 恶心",
    Emotion.SHAME: "害羞 羞耻 尴尬 愧疚",
    Emotion.ANXIETY: "紧张 担心",
}
_NAMED = {
    name: emotion
    for emotion in Emotion
    for name in (emotion.value, NATURES[emotion].word, *_OTHER_NAMES.get(emotion, "").split())
}
_DELTA = re.compile(r"([^\W\d]{1,8})[ :=]{0,3}([+−–-]) ?(\d+(?:\.\d+)?)")


def deltas_in(markers: Iterable[Marker]) -> dict[Emotion, float]:
    """An unknown name, or a number without its sign, is dropped."""
    deltas: dict[Emotion, float] = {}
    for marker in markers:
        written = fold(marker.argument[:_LONGEST])
        for name, sign, size in _DELTA.findall(written):
            if emotion := _NAMED.get(name):
                total = deltas.get(emotion, 0) + float(size) * (1 if sign == "+" else -1)
                deltas[emotion] = clamp(total, -MOST_A_TURN, MOST_A_TURN)
    return {emotion: delta for emotion, delta in deltas.items() if delta}
