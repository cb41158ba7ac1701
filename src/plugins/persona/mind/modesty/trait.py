"""How modest the character is by nature, as far as its files say."""

from functools import lru_cache

from persona.core.folding import simplified
from persona.core.lazy import lazy_pattern
from persona.core.turn import Portrait
from persona.mind.bounds import clamp

_FEMALE, _MALE, _UNSTATED = 62, 38, 50
_SHAMELESS, _BOLD, _SHY = 0, 20, 72

_GENDER_LABELS = ("", "性别", "身份", "身分", "gender", "sex")
_GENDER = lazy_pattern(r"(?:性别|\d{1,3}岁的?)?(?:([女男])(?:性|生|孩子?|的)?|(female|male))")
_CLAUSE_END = lazy_pattern(r"[\s，,。；;、（）()｜|]+")
_NUMBER = lazy_pattern(r"羞耻度[ ：:=为是]{0,3}(\d{1,3}(?:\.\d{1,3})?)")
_SHAMELESS_WORDS = lazy_pattern(
    "不知羞|没羞没臊|(?:毫无|没有?)羞耻|(?:从|完全|永远|根本)来?不会?害[羞臊]"
)
_BOLD_WORDS = lazy_pattern("厚脸皮|脸皮[很超特]?厚|大大咧咧|社牛|羞耻[度心感][很偏极]?低")
_SHY_WORDS = lazy_pattern(
    "害[羞臊]|怕羞|羞涩|腼[腆觍]|脸皮[很超特]?薄|脸红|傲娇|社恐|不[禁经]夸"
    "|羞耻[度心感][很偏极]?[高强]"
)
_DENIED = lazy_pattern("(?:不|没|很少|难得)[是会太算怎么容易有那]{0,4}$")
_OF_OTHERS = lazy_pattern("对方|别人|有人|朋友|群友|讨厌|受不了|[逗让]")


def trait_of(portrait: Portrait) -> float:
    return _trait(portrait.identity, portrait.personality)


@lru_cache(maxsize=32)
def _trait(identity: tuple[str, ...], personality: tuple[str, ...]) -> float:
    identity, personality = tuple(map(simplified, identity)), tuple(map(simplified, personality))
    for line in (*personality, *identity):
        if stated := _NUMBER.search(line):
            number = float(stated[1])
            return clamp(number * 100 if "." in stated[1] and number <= 1 else number)
    clauses = (clause for line in personality for clause in _CLAUSE_END.split(line))
    described = (trait for clause in clauses if (trait := _described(clause)) is not None)
    return next(described, _by_gender(identity))


def _described(clause: str) -> float | None:
    for words, trait, if_denied in (
        (_SHAMELESS_WORDS, _SHAMELESS, None),
        (_BOLD_WORDS, _BOLD, None),
        (_SHY_WORDS, _SHY, _BOLD),
    ):
        if found := words.search(clause):
            before = clause[: found.start()]
            if _OF_OTHERS.search(before):
                return None
            return if_denied if _DENIED.search(before) else trait
    return None


def _by_gender(identity: tuple[str, ...]) -> float:
    """Only a gender that is written down counts: a name, a pronoun or a role is no evidence."""
    for line in identity:
        label, _, value = line.lower().replace(":", "：").rpartition("：")
        if label.strip() in _GENDER_LABELS:
            for clause in _CLAUSE_END.split(value):
                if stated := _GENDER.fullmatch(clause):
                    return _FEMALE if (stated[1] or stated[2]) in ("女", "female") else _MALE
    return _UNSTATED
