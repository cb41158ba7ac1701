"""Whether something newly said takes the place of an old memory about the same person."""

from persona.core.folding import fold
from persona.core.lazy import lazy_pattern
from persona.core.text import HAN

_CORRECTS = lazy_pattern(
    r"不对|[记说搞弄]错|不是.{1,12}是|更正|纠正|其实|改[成到名了]|搬[到去家]|换[了成]|已经不|不再|现在不|早就"
)
_DENIES = lazy_pattern(
    r"^\W*(?:没有?|不是|不对|哪有|才[没不]|并没|啊[?？])(?![错问事想关])"
    r"|[记搞弄认][错混岔串]|没[说提讲]过|没这[回事]|不是我|什么时候说"
)
_CONFIRMS = lazy_pattern(r"^\W*(?:对|是|嗯|没错|有啊|有的|说过)|你?[还居竟]然?记得|记性")
# What a person has only one of, so that a new value is always a correction.
_SLOTS = [
    lazy_pattern(pattern)
    for pattern in (
        r"(?:住在|家在|住|搬到|搬去)了?\w{2,}",
        r"老家[在是]\w+",
        r"的?生日是?在?\w+",
        r"\d+岁",
        r"在\w+(?:上班|工作)",
        r"的?(?:名字|真名|本名)[叫是]\w+",
    )
]
_FILLERS = lazy_pattern(r"现在|目前|已经|其实|今年|[很挺最了再的]|\W")
_NEGATION = lazy_pattern("[不没]有?")
_SOMEONE_ELSE = lazy_pattern(
    "爸|妈|哥|姐|弟|妹|爷|奶|朋友|同[事学]|对象|老[公婆板]|儿子|女儿|猫|狗"
)
_PAIR = lazy_pattern(f"(?=([{HAN}a-z0-9]{{2}}))")


def corrects(said: str) -> bool:
    return _CORRECTS.search(fold(said)) is not None


def denies(said: str) -> bool:
    return _DENIES.search(fold(said)) is not None


def confirms(said: str) -> bool:
    return _CONFIRMS.search(fold(said)) is not None


def replaces(new: str, old: str, *, was_corrected: bool) -> bool:
    """Both are without the person's name. `was_corrected` says that they spoke of a mistake."""
    new, old = (_FILLERS.sub("", fold(text)).replace("讨厌", "不喜欢") for text in (new, old))
    if new == old or _SOMEONE_ELSE.findall(new) != _SOMEONE_ELSE.findall(old):
        return False
    if _NEGATION.sub("", new) == _NEGATION.sub("", old):
        return True
    for slot in _SLOTS:
        if slot.search(new) and slot.search(old) and slot.sub("", new) == slot.sub("", old):
            return True
    return was_corrected and overlap(new, old) >= 0.25


def overlap(first: str, second: str) -> float:
    """The share of the shorter text's pairs of characters that the other has too."""
    pairs = [set(_PAIR.findall(fold(text))) for text in (first, second)]
    return len(pairs[0] & pairs[1]) / max(min(map(len, pairs)), 1)
