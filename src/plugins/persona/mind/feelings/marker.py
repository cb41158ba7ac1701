"""`[[心情:喜悦+10]]`, in the spellings that models use."""

import re
import unicodedata
from collections.abc import Iterable

from persona.core.turn import Marker
from persona.mind.bounds import clamp
from persona.mind.emotion import Emotion
from persona.mind.feelings.nature import MOST_A_TURN, NATURES

MARKER = "心情"
GUIDE = f"[[心情:喜悦+10]] 你心情有起伏才写，好坏都照实，有：{'、'.join(Emotion)}"

_LONGEST = 200
_OTHER_NAMES = {
    Emotion.JOY: "喜悅 开心 開心 高興 快乐 快樂 愉快 愉悦 愉悅",
    Emotion.TRUST: "信赖 信賴 安心",
    Emotion.ANTICIPATION: "好奇 兴奋 興奮",
    Emotion.SURPRISE: "驚訝 震惊 震驚 意外",
    Emotion.GRATITUDE: "感动 感動 感谢 感謝",
    Emotion.CALM: "平靜 放松 放鬆",
    Emotion.ANGER: "憤怒 生氣 恼火 惱火 不爽",
    Emotion.SADNESS: "悲傷 難過 伤心 傷心 失落 委屈 不开心 不開心",
    Emotion.FEAR: "恐懼",
    Emotion.DISGUST: "厭惡 嫌弃 嫌棄 恶心 噁心",
    Emotion.SHAME: "害羞 羞耻 羞恥 尴尬 尷尬 愧疚",
    Emotion.ANXIETY: "焦慮 紧张 緊張 担心 擔心",
}
_NAMED = {
    name: emotion
    for emotion, others in _OTHER_NAMES.items()
    for name in (emotion.value, NATURES[emotion].word, *others.split())
}
_DELTA = re.compile(r"([^\W\d]{1,8})[ :=]{0,3}([+−–-]) ?(\d+(?:\.\d+)?)")


def deltas_in(markers: Iterable[Marker]) -> dict[Emotion, float]:
    """An unknown name, or a number without its sign, is dropped."""
    deltas: dict[Emotion, float] = {}
    for marker in markers:
        written = unicodedata.normalize("NFKC", marker.argument[:_LONGEST])
        for name, sign, size in _DELTA.findall(written):
            if emotion := _NAMED.get(name):
                total = deltas.get(emotion, 0) + float(size) * (1 if sign == "+" else -1)
                deltas[emotion] = clamp(total, -MOST_A_TURN, MOST_A_TURN)
    return {emotion: delta for emotion, delta in deltas.items() if delta}
