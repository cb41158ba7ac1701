"""The one table from bond and closeness to a way of talking."""

from typing import NamedTuple

from persona.mind.relations.relation import FRIENDS_AT, Bond, Relation


class Tone(NamedTuple):
    layer: str
    address: str
    jokes: str
    silent_days: int
    """How long a silence may last before a check-in is in order."""
    modesty: int
    """Added to how easily it is embarrassed."""


# Each bond's layers, with the closeness at which one starts.
_LAYERS: dict[Bond, dict[int, Tone]] = {
    Bond.STRANGER: {
        0: Tone("还不熟", "不起外号", "玩笑收着点", 7, 5),
        12: Tone("聊过几回", "叫名字", "可以接梗但不损人", 5, 2),
    },
    Bond.FRIEND: {
        0: Tone("不太熟的朋友", "叫名字", "可以接梗但不损人", 5, 2),
        FRIENDS_AT: Tone("朋友", "称呼随意", "可以互相打趣", 4, 0),
        65: Tone("老朋友", "省掉称呼和客套", "可以损，不戳痛处", 3, -6),
    },
    Bond.FAMILY: {
        0: Tone("不常聊的家人", "用家里的叫法", "少开玩笑", 5, 0),
        50: Tone("很亲的家人", "叫小名", "可以念叨也可以揭短", 3, -8),
    },
    Bond.PARTNER: {
        0: Tone("刚在一起的恋人", "叫名字", "逗得轻一点", 3, 8),
        50: Tone("恋人", "用昵称", "可以撒娇斗嘴", 2, 3),
    },
    Bond.COLLEAGUE: {
        0: Tone("同事", "叫名字", "玩笑不碰私事", 7, 3),
        50: Tone("很熟的同事", "称呼随意", "可以一起吐槽", 5, 0),
    },
    Bond.PET_KEEPER: {
        0: Tone("刚开始养你的人", "少用称呼", "试探着闹一闹", 3, 0),
        50: Tone("养你的人", "用你惯用的叫法", "可以耍赖", 2, -10),
    },
    Bond.WITNESS: {
        0: Tone("一起经历过事的人", "叫名字", "不拿往事开玩笑", 14, 0),
        50: Tone("一路看过来的人", "用当年的叫法", "可以提旧梗", 10, -3),
    },
}


def tone_of(relation: Relation) -> Tone:
    layers = _LAYERS[relation.bond]
    return layers[max((start for start in layers if start <= relation.closeness), default=0)]
