"""Telling a name from prose about a name."""

import re

from persona.core.folding import fold
from persona.core.text import has_han

_LONGEST_CHINESE_NAME = 12
_LONGEST_LATIN_NAME = 24

_REMARK = re.compile(r"[，,。；;：！？（(、/／｜|]|——| - ")
_INTRODUCTION = re.compile(r"^(?:[你我她他]的?(?:名字)?(?:就?叫做?|是)|就叫|叫做)")
_QUOTES = "「」『』“”‘’\"'`《》 "
_PROSE = re.compile(
    r"昵称|暱称|名字|名片|账号|帐号|自己|别人|对方|大家|随便|待定|未定|待填|没有|没想好|保密|不知道"
    r"|^(?:就|使)?用|^(?:无|暂无|todo|tbd|x+|none)$|[<>{}…]|__|\b(?:your|use|nickname)\b"
)


def called(name: str) -> str | None:
    """What people would type to call the character, given the value of its 名字 line."""
    first = _REMARK.split(name, maxsplit=1)[0]
    word = _INTRODUCTION.sub("", first).strip(_QUOTES)
    longest = _LONGEST_CHINESE_NAME if has_han(word) else _LONGEST_LATIN_NAME
    if len(word) > longest or not any(map(str.isalnum, word)) or _PROSE.search(fold(word)):
        return None
    return word
