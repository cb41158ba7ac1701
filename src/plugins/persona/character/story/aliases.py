"""Which names are one person's. A name that could be either of two people's is left apart."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from persona.core.text import HAN

_DOUBLE_SURNAMES = tuple(
    "欧阳 歐陽 司马 司馬 诸葛 諸葛 上官 东方 東方 慕容 令狐 皇甫 公孙 公孫 夏侯 南宫 西门 独孤 "  # noqa: SIM905
    "司徒 宇文 长孙 尉迟 轩辕 端木 纳兰 百里".split()
)
_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏"
    "吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦傅方白邹孟熊秦邱江尹薛阎段雷侯龙史陶黎贺顾毛郝龚邵万钱"
    "严武戴莫孔汤温康施文柳乔关萧楚云凌洛宁裴纪殷祝鲁岳齐易颜庄聂章尤苗花季华霍池谷蓝穆阮俞容墨"
    "張劉陳楊黃趙吳孫馬羅鄭謝許韓馮鄧蔣葉蘇呂盧鍾譚陸賈韋鄒龍賀顧錢嚴溫喬關蕭魯齊"
)
_TITLES = tuple(
    "姑娘 小姐 公子 先生 老师 大哥 大人 师兄 师姐 师妹 师傅 妹妹 姐姐 哥哥 将军 夫人 掌柜 "  # noqa: SIM905
    "队长 医生 同学 兄 总 叔 姨 哥 姐".split()
)
_H = f"[{HAN}]"
_END = "(?=[，。,；、”」])"
_FORMAL = re.compile(
    rf"姓({_H}{{1,2}}?)[，,]?(?:[单單双雙]?名|[讳諱])({_H}{{1,2}}?)"
    rf"(?:[，,]?表?字({_H}{{2}}))?{_END}"
)
_ALSO_CALLED = re.compile(
    "(?:[，,]表?字|[，,]?(?:人[称稱]|[绰綽外][号號]|[小乳又化]名|又叫|别名)(?:叫做?|唤作|是)?)"
    rf"[“「]?({_H}{{2,4}}){_END}"
)


def surname_of(name: str) -> str:
    if name.startswith(_DOUBLE_SURNAMES) and len(name) <= 4:
        return name[:2]
    return name[0] if name[0] in _SURNAMES and len(name) <= 3 else ""


def introductions(text: str) -> dict[str, str]:
    """Alias to name, from such as 姓刘名备，字玄德."""
    return {match[3]: match[1] + match[2] for match in _FORMAL.finditer(text) if match[3]}


def alias_owners(names: Collection[str], text: str, stated: Mapping[str, str]) -> dict[str, str]:
    """Each alias with the name that it stands for."""
    certain = dict(_also_called(names, text)) | dict(stated)
    certain |= {surname_of(name) + alias: name for alias, name in certain.items()}
    claims = defaultdict(set)
    for name in (each for each in names if each not in certain):
        for form in _forms(name):
            claims[form].add(name)
    owners = {}
    for form, claimants in claims.items():
        fullest = claimants - claims.keys()  # 黛玉 yields to 林黛玉
        if len(fullest) == 1 and text.count(form) > 1:
            owners[form] = fullest.pop()
    owners |= certain
    resolved = {alias: owners.get(name, name) for alias, name in owners.items()}
    return {alias: name for alias, name in resolved.items() if name not in owners}


def _also_called(names: Collection[str], text: str) -> Iterator[tuple[str, str]]:
    for match in _ALSO_CALLED.finditer(text):
        before = (text[max(match.start() - size, 0) : match.start()] for size in (4, 3, 2))
        if name := next((each for each in before if each in names), None):
            yield match[1], name


def _forms(name: str) -> set[str]:
    """What somebody of this name may be called."""
    if "·" in name:
        return {part for part in name.split("·") if len(part) > 1}
    surname = surname_of(name)
    given = name[len(surname) :]
    if not surname or not given or given in _TITLES:
        return set()
    last = given[-1]
    forms = {f"阿{last}", f"小{last}", last * 2, f"{last}儿", f"{last}哥", f"{last}姐"}
    forms |= {f"老{surname}", f"小{surname}", *(surname + title for title in _TITLES)}
    return (forms | ({given} if len(given) > 1 else set())) - {name, "小姐", "小哥"}
