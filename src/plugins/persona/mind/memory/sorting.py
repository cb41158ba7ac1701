"""What kind of memory a sentence is and how much it matters, so that the model need not say."""

from persona.core.folding import fold
from persona.core.lazy import lazy_pattern
from persona.core.memory import Kind

_DATE = r"\d+ ?月 ?\d+|[一二三四五六七八九十正冬腊]+月[初廿十一二三四五六七八九]|\d+[-/.]\d+"
_KINDS = (
    (
        Kind.BOUNDARY,
        70,
        r"(?:别|不要|不许|不准|不能)再?(?:叫|喊|提|拿|开|问|说|催|聊|@)|不(?:喜欢|想|愿意?)被|底线|雷区|忌讳",
    ),
    (Kind.PROMISE, 70, r"答应|约好|约定|说好|承诺|保证|拉钩|欠[我你他她]|[我你]欠"),
    (
        Kind.DAY,
        80,
        rf"(?:生日|纪念日|忌日|周年).*(?:{_DATE})|(?:{_DATE}).*(?:生日|纪念日|忌日|周年)",
    ),
    (
        Kind.COMFORT,
        65,
        r"(?:难过|伤心|心情不好|压力大|焦虑|不开心|烦|emo)的?(?:时|就|了就)|才能安心|能安慰",
    ),
    (
        Kind.SORE,
        75,
        r"去世|过世|离世|分手|离婚|阴影|心结|自卑|被(?:霸凌|欺负|裁|骗)|放不下|一提.{0,8}就|很介意",
    ),
    (Kind.FACT, 85, r"过敏|确诊|不能吃|[哮心糖抑][喘脏尿郁][病症]?|怀孕|真名|本名"),
    (Kind.HABIT, 40, r"每[天周晚早次年月]|总是|经常|习惯|常常|一般都|从来不"),
    (Kind.PREFERENCE, 45, r"喜欢|讨厌|爱[吃喝看玩听]|最爱|不[吃喝]|害?怕|偏爱|想要"),
    (Kind.FACT, 60, r"养了|住在|老家|职业|专业|上班|工作|[名猫狗儿子哥姐弟妹]叫|\d+岁|结婚"),
    (Kind.EVENT, 35, r"[今昨前明后]天|[上下这][周个]|刚|最近|去了|准备|打算|要去|[买看吃考]了"),
)
_PATTERNS = [(kind, salience, lazy_pattern(pattern)) for kind, salience, pattern in _KINDS]


def sort(text: str) -> tuple[Kind, int]:
    plain = fold(text)
    found = ((kind, salience) for kind, salience, pattern in _PATTERNS if pattern.search(plain))
    return next(found, (Kind.FACT, 40))
