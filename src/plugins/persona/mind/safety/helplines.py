"""Where to find a person to talk to. Each region's line is in its own script."""

from persona.core.settings import SafetySettings
from persona.mind.emotion import Risk

# 12356 is not staffed all night everywhere, so no line promises that.
_IN_DESPAIR = {
    "CN": "不管是你还是身边的人，难熬的时候可以打心理援助热线 12356。"
    "眼下有危险，马上打 110 或 120。",
    "TW": "不管是你還是身邊的人，難熬的時候可以打安心專線 1925、生命線 1995 或張老師 1980。"
    "眼下有危險，馬上打 110；遇到暴力可以打保護專線 113。",
    "HK": "不管是你還是身邊的人，難熬的時候可以打撒瑪利亞會 2896 0000、撒瑪利亞防止自殺會 2389 2222"
    " 或生命熱線 2382 0000。眼下有危險，馬上打 999。",
}
_UNDER_THREAT = {
    "CN": "安全最要紧。有危险就先去有人的地方，打 110，受伤了打 120。"
    "想找人说说，可以打心理援助热线 12356。",
    "TW": "安全最要緊。有危險就先去有人的地方，打 110，也可以打保護專線 113。"
    "想找人說說，可以打安心專線 1925、生命線 1995 或張老師 1980。",
    "HK": "安全最要緊。有危險就先去有人的地方，打 999。"
    "想找人說說，可以打 2896 0000、2389 2222 或 2382 0000，全天都有人接。",
}


def helplines(risk: Risk, locale: str, settings: SafetySettings) -> str:
    lines = _UNDER_THREAT if risk in (Risk.VIOLENCE, Risk.CONTROL) else _IN_DESPAIR
    region = settings.region or locale.removeprefix("zh-")
    return settings.helplines.strip() or lines.get(region, lines["CN"])
