"""Quoted words in a style rule, which show a way of talking and give no order themselves."""

import re

from persona.character.words import any_of
from persona.core.lazy import lazy_pattern

EXAMPLE = "□"
"""Stands where an example was."""

_QUOTE = r"""(?:「[^「」]*+」|『[^『』]*+』|“[^“”]*+”|‘[^‘’]*+’|"[^"]*+"|`[^`]*+`)"""
_QUOTES = rf"(?:{_QUOTE}[、/ ]?){{1,6}}+"
_ARROW = r" ?(?:→|⇒|➡\ufe0f?|[-=—]{1,2}>|(?:要|应该|就)?[改换说写][成为作]|不如说?) ?"
_BAD_TO_GOOD = lazy_pattern(rf"{_QUOTES},?{_ARROW}{_QUOTES}")
_BARE_BAD_TO_GOOD = lazy_pattern(r"[^。;:□]{1,40}(?:→|⇒|[-=]>)[^。;]{1,40}")
_BAD_EXAMPLE = any_of(r"""
    (?:反例|反面(?:例子|教材)|错误(?:示范|示例|例子)?|坏(?:例子)?|差):[^。;]* | [❌✗✘×][^。;✅✓]*
""")
_QUOTED = lazy_pattern(_QUOTE)

# What a quotation is an instance of, in words that the advice looks for.
_GISTS = {
    "我是ai": any_of(r"(?:作为|身为|我只?是)一?[个名款]?.{0,3}(?:ai|人工智能|模型|机器人|助手)"),
    "客套话": any_of(r"""
        ^[您请亲]$ | 您好 | 请问 | ^亲[,~亲] | [为帮到]您 | 为你服务 | (?:可以|能|需要)帮[助到]?你
      | 对[你您]有.?帮助 | 感谢[你您]的 | 还有(?:什么|其他)(?:问题|需要)
    """),
    "逗号": any_of("^,$"),
    "语气词": any_of("^(?:[啊呀啦呢嘛吧哦噢喔哈嗯呐哟咯啰呗哇诶欸](?:[、,/](?!$)|$))+$"),
    "首先其次": any_of("^(?:首先|综上|总之|总的来说|总而言之)"),
}
_TERM = lazy_pattern("专业|礼貌|客气|客服|自然|真人|语气词|口语|分点|总结|标点|逗号|ai")


def without_examples(text: str) -> str:
    """Folded text with each quotation reduced to its gist, so that its own 不 steers nothing."""
    text = _BAD_EXAMPLE.sub("", _BAD_TO_GOOD.sub(EXAMPLE, text))
    return _BARE_BAD_TO_GOOD.sub(EXAMPLE, _QUOTED.sub(_gist, text))


def _gist(quotation: re.Match[str]) -> str:
    words = quotation[0][1:-1]
    if _TERM.fullmatch(words):
        return words
    return next((gist for gist, pattern in _GISTS.items() if pattern.search(words)), EXAMPLE)
