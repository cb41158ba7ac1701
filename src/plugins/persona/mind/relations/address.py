"""Hearing what someone wants to be called. 叫我 also means "wake me" and "tell me to"."""

from persona.core.lazy import lazy_pattern

_LONGEST_REQUEST = 60
_CLAUSE_END = lazy_pattern(r"[\s，,。！!～~；;]+")
_NAME = r"[「“\"]?(?P<name>\w{1,8}?)[」”\"]?"
_FROM_NOW = "(?:以[后後]|今[后後])"
_ASKS = [
    lazy_pattern(rf"{_FROM_NOW}?你?(?:直接|就)?[叫喊]我{_NAME}(?:就好|就行|就可以|好了)[了啦]?"),
    lazy_pattern(
        rf"(?:{_FROM_NOW}你?(?:可以|就|[请請])?|你可以|[请請])(?:叫|喊|[称稱]呼)我{_NAME}[吧哦呀]?"
    ),
]
_NOT_A_NAME = lazy_pattern(
    "起[床来來]|一[声聲下起]|[什啥怎吗嗎呢的了]|[时時]候|之?前$"
    "|^(?:[去来來吃喝睡醒做干幹帮幫看买買打玩写寫别別不再早回走]|[上下][班课課线線号號车車楼樓])"
)
_OBJECTS = lazy_pattern(r"(?:[别別]|不要|不[许許准準])再?[叫喊]我")


def address_after(text: str, current: str) -> str:
    """What to call the person who wrote `text`."""
    if len(text) > _LONGEST_REQUEST:
        return current
    for clause in _CLAUSE_END.split(text):
        if _OBJECTS.search(clause) and current in clause:
            current = ""
        for pattern in _ASKS:
            if (asked := pattern.fullmatch(clause)) and not _NOT_A_NAME.search(asked["name"]):
                current = asked["name"]
    return current
