"""Whether two memories state one fact. In doubt they do not: a copy is better than a loss."""

import re

from persona.core.folding import fold
from persona.core.lazy import lazy_pattern
from persona.core.numerals import value_of
from persona.core.text import HAN

_PIECE = lazy_pattern(rf"[{HAN}]|[-+]?\d+(?:[.:]\d+)*|[^\W\d_{HAN}]+[+#]*|[\U0001f300-\U0001faff]")
_NUMERALS = lazy_pattern("[一二两三四五六七八九十]{1,3}(?=[月日号岁点年个只次斤])")
_REWORDINGS = [
    (lazy_pattern(pattern), plain)
    for pattern, plain in (
        (r"(?:说|表示|提到)过?(?:自己|[他她](?![们的妈爸哥姐弟妹家]))", ""),
        (r"(?<![不没太])(?:非常|特别|十分|超级|真的|比较|很|挺|蛮)|其实|平时|目前|现在|已经", ""),
        (r"(?:喜欢|喜爱|爱)", "爱"),
        (r"害怕", "怕"),
        (r"没有", "没"),
        (r"名字(?:叫做|叫|是)|名叫|叫做", "叫"),
        (r"(?:居住|家住|住)在?", "住"),
        (r"母亲|老妈|妈妈", "妈"),
        (r"父亲|老爸|爸爸", "爸"),
        (r"(?<=\d)号", "日"),
        (r"(?<![\d十])1(?=[只个名位])", ""),
        (r"今年(?=\d{1,3}岁)", ""),
        (r"(?<![不绝反])对(?![象面])", ""),
        (r"(?<!目)的(?![士哥])|(?<![不受])了|是|[啊呀呢吧啦哦嘛]", ""),
    )
]


def essence(text: str) -> str:
    """The same where only fillers, spelling or plain synonyms differ. Word order counts."""
    plain = _NUMERALS.sub(_in_digits, fold(text))
    for pattern, replacement in _REWORDINGS:
        plain = pattern.sub(replacement, plain)
    pieces = (piece.lstrip("0") or "0" for piece in _PIECE.findall(plain))
    return " ".join(pieces) or text.strip()


def _in_digits(match: re.Match[str]) -> str:
    tens, _, ones = match[0].rpartition("十")
    if len(tens) > 1 or len(ones) > 1 or tens == "十":  # 三四个 is a range
        return match[0]
    return str(value_of(match[0]))
