"""What a character looks like, from its description. Its name decides whatever is left open."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_COLOURS = {
    "银白|银灰|银|銀|silver": "#d5d9e6",
    "雪白|白|white": "#f6f3f0",
    "乌黑|黑|墨|black": "#3d3a4b",
    "金黄|金|黄|黃|blonde?|golden": "#f4cf78",
    "亚麻|奶茶|米": "#d3b48f",
    "琥珀|amber": "#e0a03c",
    "棕|褐|栗|茶|咖啡|brown": "#946347",
    "粉红|粉|樱|pink": "#f5abc0",
    "酒红|红|紅|赤|绯|red": "#d4565a",
    "橘|橙|orange": "#f2a257",
    "蓝|藍|blue": "#6c9be0",
    "青|teal": "#5fbfba",
    "绿|綠|碧|翠|green": "#6db784",
    "紫|purple|violet": "#a084d6",
    "灰|gr[ae]y": "#9b9eab",
}
_ANIMALS = {
    "熊猫|熊貓|panda": "panda",
    "猫|貓|cat": "cat",
    "狐狸|狐|fox": "fox",
    "柴犬|金毛|柯基|狗|犬|狼|dog|wolf": "dog",
    "兔|rabbit|bunny": "rabbit",
    "仓鼠|熊|bear": "bear",
    "鹦鹉|企鹅|鸟|鳥|鸭|鸡|鸽|bird": "bird",
}
_STYLES = {
    "双马尾|雙馬尾|双辫|twin ?tails?|pigtails": "twintails",
    "马尾|馬尾|ponytail": "ponytail",
    "丸子头|发髻|盘发": "bun",
    "齐肩|及肩|波波头|中长发|妹妹头": "bob",
    "短[直卷]?[发髮]|头发很?短|寸头|short (?:\\w+ ){0,2}hair": "short",
    "[长長][直卷]?[发髮]|黑长直|头发很?长|及腰|long (?:\\w+ ){0,2}hair": "long",
}
_COLOUR = f"(?<![a-z])({'|'.join(_COLOURS)})"
_ANIMAL = f"(?<![a-z])({'|'.join(_ANIMALS)})"
_HAIR = (
    rf"{_COLOUR}色?的?(?:[长長短直卷双雙单高大齐及肩腰头頭]|波浪){{0,4}}(?:[发髮]|马尾|丸子头|长直|寸头)"
    rf"|(?:头发|頭髮|发色|髮色)[是为：:染成了\s浅深淡]{{0,5}}{_COLOUR}|{_COLOUR} (?:\w+ )?hair"
)
_EYES = (
    rf"{_COLOUR}色?的?大?(?:眼(?![镜鏡圈])|瞳|眸|双眼)"
    rf"|(?:眼睛|瞳色|瞳孔)[是为：:\s浅深淡]{{0,4}}{_COLOUR}|{_COLOUR} eyes"
)
_IS_ANIMAL = (
    rf"(?:(?:^|是)一?[只隻条头]|物种[：:]|种族[：:]|品种[：:]|^(?:is )?an? )[^养有和]{{0,12}}?"
    rf"(?<!单身)(?<!加班)(?<!夜){_ANIMAL}[子咪狗]?$"
)
_OF_ANOTHER = re.compile("喜欢|喜歡|讨厌|害怕|想要|羡慕|养|養|朋友|[妈爸]|姐姐|妹妹|哥哥|弟弟")
_DENIED = re.compile(r"(?:不|没|沒|\bno\b|\bnot\b|without).{0,4}$")
_ANY_HAIR = ("#3d3a4b", "#946347", "#6b4a3f", "#d3b48f", "#55608c", "#b9705a")
_ANY_EYES = ("#946347", "#e0a03c", "#6c9be0", "#6db784", "#a084d6")
_GROUNDS = ("#ffe3d3", "#d7eedf", "#d9e8fb", "#ebdff7", "#fff0c4", "#fddde6")
_CLOTHES = ("#5b7db8", "#e58b7b", "#63a693", "#8e7cc0", "#e6b455", "#566178")
_FUR = {"cat": "#f2a257", "fox": "#ee8a48", "dog": "#e0ad6e", "bear": "#b5835f", "bird": "#f7d774"}


@dataclass(frozen=True)
class Looks:
    hair: str
    """Or fur."""
    eyes: str
    style: str
    glasses: bool
    ears: str | None
    """An animal's, on a person."""
    animal: str | None
    ground: str
    clothes: str
    grins: bool
    described: tuple[str, ...]
    """The words that were followed."""


class _Description:
    def __init__(self, lines: Sequence[str]) -> None:
        clauses = (
            c.strip() for line in lines for c in re.split("[，。；,.;！（）\n]", line.lower())
        )
        self._clauses = [clause for clause in clauses if clause]
        self.followed: list[str] = []

    def find(self, pattern: str) -> str | None:
        """The first match that is said of the character: its group, if it has one."""
        for clause in self._clauses:
            if match := re.search(pattern, clause):
                before = clause[: match.start()]
                if not _DENIED.search(before[-12:]) and not _OF_ANOTHER.search(before):
                    self.followed.append(match[0])
                    return next(filter(None, match.groups()), match[0])
        return None


def read_looks(name: str, lines: Sequence[str]) -> Looks:
    text, dice = _Description(lines), iter(hashlib.sha256(name.encode()).digest())

    def any_of(choices: Sequence[str]) -> str:
        return choices[next(dice) % len(choices)]

    ground, clothes, hair, eyes = map(any_of, (_GROUNDS, _CLOTHES, _ANY_HAIR, _ANY_EYES))
    style, grins = any_of(("bob", "long", "short", "ponytail")), next(dice) % 2 == 0
    if animal := _meaning(text.find(_IS_ANIMAL), _ANIMALS):
        hair = _FUR.get(animal, "#f6f3f0")
        coat = text.find(rf"{_COLOUR}(?:色的?)? ?[小大]?(?:毛|{'|'.join(_ANIMALS)})")
    else:
        coat = text.find(_HAIR)
    written = text.find("|".join(_STYLES))
    if not written and text.find(
        r"性别[：:]\s?男|男生|男孩|(?<!青)少年(?![时宫])|大叔|男性|\b(?:boy|man|male)\b"
    ):
        style = "short"
    return Looks(
        hair=_meaning(coat, _COLOURS) or hair,
        eyes=_meaning(text.find(_EYES), _COLOURS) or eyes,
        style=_meaning(written, _STYLES) or style,
        glasses=bool(text.find("(?<!隐形)眼[镜鏡](?![店蛇])|glasses")),
        ears=_meaning(text.find(f"{_ANIMAL}子?(?:耳|娘| ears| ?girl)"), _ANIMALS),
        animal=animal,
        ground=ground,
        clothes=clothes,
        grins=grins,
        described=tuple(text.followed),
    )


def _meaning(word: str | None, table: Mapping[str, str]) -> str | None:
    return next((value for key, value in table.items() if re.fullmatch(key, word or "")), None)
