"""Feelings that show in how a sentence is built, with no word that names them."""

from collections.abc import Iterator

from persona.core.lazy import lazy_pattern
from persona.mind.emotion import Emotion

_FEW = "[^,。!?\\s]"
"""A character of the same clause."""

_SHAPES = tuple(
    (lazy_pattern(pattern), emotion, weight)
    for emotion, weight, pattern in (
        # a question that is a reproach
        (Emotion.ANGER, 2, f"还让不让|就不能{_FEW}{{1,10}}[吗么嘛]|会死[啊吗么]|是不是[傻瞎聋疯]"),
        (Emotion.ANGER, 2, "[疯瞎聋傻]了[吗么吧]|要不要脸|闹哪样|是想怎样|想怎么样|你算[老哪]"),
        (Emotion.ANGER, 1, f"(?:怎么|咋)(?:还|又|老|总)|能{_FEW}{{1,6}}点{_FEW}{{0,4}}[吗么不]"),
        (
            Emotion.ANGER,
            1,
            "就知道|老是|又来|又要|又得|又被|还要我|[了啊]好[吗么嘛]|行不行|都不[肯给让]",
        ),
        (Emotion.ANGER, 1, "[这那一]种人|[这那]群|[这那]帮|有[啥什么]{1,2}(?:用|意义)|干什么吃"),
        # wanting to lash out, or being driven mad
        (Emotion.ANGER, 3, f"想{_FEW}{{0,4}}(?:[抽揍扇踹砸掐骂]|发火)|火{_FEW}?大"),
        (Emotion.ANGER, 2, "[要快逼整搞弄]疯|[要快]炸了|[热冷冻饿挤堵卡慢臭咬]死"),
        # what is lacking, lost or out of reach
        (Emotion.SADNESS, 1, "没有?人|没时间|[不没]有?办法|再没|越来越|不属于|[配比追赶]不上"),
        (
            Emotion.SADNESS,
            1,
            "[得找等看见做回买抢]不[到了起]|[摔弄][坏碎丢]|坏了|当初|如果能|要是能",
        ),
        (
            Emotion.SADNESS,
            2,
            f"心(?:情|里){_FEW}{{0,3}}[差糟堵空沉灰低乱凉]|[好真太很]想[你他她家]",
        ),
        (Emotion.SADNESS, 1, f"又{_FEW}{{0,3}}[病胖输吐丢错]|好[困饿冷忙穷]|太[困忙穷]|我[该能]怎"),
        # more than was expected
        (Emotion.SURPRISE, 1, f"也太{_FEW}{{1,6}}了吧|这么[快多大高早贵]|不是{_FEW}{{1,10}}[吗么]"),
        (Emotion.SURPRISE, 1, "一看|[出发]现是|怎么会|还有这[种样]|这[也都][行能可]"),
        (Emotion.JOY, 3, "[美帅萌甜暖香]{1,2}[哭炸爆呆死翻]|[好太真超][暖乖香甜美帅赞萌]"),
        (Emotion.JOY, 2, "(?:终于|总算)(?:可以|能|把|[买拿等收见吃考放到])"),
        (Emotion.JOY, 1, "[啦咯喽噢哟]+(?:[!~]|$)|愿[你我世大]|好起来|更好|最好的|努力"),
    )
)


def shapes_in(text: str) -> Iterator[tuple[Emotion, int]]:
    return ((emotion, weight) for shape, emotion, weight in _SHAPES if shape.search(text))
