"""`[[名字:内容]]`: how the model speaks to the engine. However it is written, no chat sees one."""

import re
from collections.abc import Callable

from persona.core.lazy import lazy_pattern
from persona.core.text import HAN
from persona.core.turn import Marker

SILENCE = "沉默"
MENTION = "@"
STICKER = "表情"

_SPELLINGS = {"記住": "记住", "表情包": "表情", "＠": MENTION}
_OPEN, _CLOSE, _COLON = r"[\[【［〔]", r"[\]】］〕]", "[:：]"
_NOT_BRACKET = r"[^\[【［〔\]】］〕]"
_NAMES = "沉默|心想|表情包|表情|记住|記住|心情|提醒|求助|自陈"
# Everything up to the double closing bracket, but never into the next marker.
_BODY = rf"(?:(?!{_OPEN}{{2}}).)*?"
_END = rf"{_CLOSE}{{2,}}+"
# A run of brackets is tried once, from its start, or a long one would take quadratic time.
_START = rf"(?<!{_OPEN}){_OPEN}{{2,}}+\s*+"
_LONE_START = rf"(?<!{_OPEN}){_OPEN}++\s*+"
_BALANCED = rf"(?:{_NOT_BRACKET}|{_OPEN}{_NOT_BRACKET}*+{_CLOSE})*+"
_NOT_INDEXING = "(?<![A-Za-z0-9_`])"

_KNOWN = lazy_pattern(
    rf"{_START}(?P<name>(?:{_NAMES})(?!\w)|[@＠])\s*+{_COLON}?(?P<argument>{_BODY}){_END}"
    # One bracket is taken for a marker only where nothing else can be meant: 【提醒】 is prose.
    rf"|{_LONE_START}(?P<lone>(?:{_NAMES})(?=\s*{_COLON})|沉默(?=\s*{_CLOSE})|[@＠](?![\]\"]))"
    rf"\s*+{_COLON}?(?P<lone_argument>{_BALANCED}){_CLOSE}+",
    re.S,
)
_UNFINISHED = lazy_pattern(
    rf"{_START}(?:{_NAMES}|[@＠]).*|{_OPEN}\s*+(?:{_NAMES})\s*+{_COLON}.*"
    rf"|{_OPEN}[@＠](?!\"){_NOT_BRACKET}*+$"
)
_UNBRACKETED = lazy_pattern(
    rf"^\s*心想\s*{_COLON}.*|[（(]\s*心想\s*{_COLON}[^）)]*[）)]?"
    rf"|(?:{_NAMES}){_NOT_BRACKET}{{0,200}}+{_END}"
)
# Not `[[1, 2], [3, 4]]`, `table[[i]]` or `[[ -f x ]]`, which are data and code.
_ANY_START = rf"""(?:{_NOT_INDEXING}{_START}(?![\d"'$!{{(.-])|{_START}(?=\d*[{HAN}]))"""
_UNKNOWN = lazy_pattern(rf"{_ANY_START}{_BODY}{_END}", re.S)
_UNKNOWN_UNFINISHED = lazy_pattern(rf"{_ANY_START}{_NOT_BRACKET}*{_CLOSE}?")
_STRAY_END = lazy_pattern(rf"^({_NOT_BRACKET}*+){_END}")
_UNCLOSED = lazy_pattern(rf"{_START}(?:{_NAMES})\s*+{_COLON}{_BALANCED}\Z")
_ANY_BRACKET = lazy_pattern(f"{_OPEN}|{_CLOSE}|心想")


def take_markers(text: str, on_marker: Callable[[Marker], str], *, in_code: bool = False) -> str:
    """`text` with each marker replaced by what `on_marker` makes of it, and bad ones dropped."""
    if not _ANY_BRACKET.search(text):
        return text

    def replace(match: re.Match[str]) -> str:
        name = match["name"] or match["lone"]
        argument = match["argument"] or match["lone_argument"] or ""
        return on_marker(Marker(_SPELLINGS.get(name, name), argument.strip()))

    text = _KNOWN.sub(replace, text)
    if in_code:  # any other double bracket belongs to the code
        return _UNFINISHED.sub("", text)
    for malformed in (_UNKNOWN, _UNFINISHED, _UNKNOWN_UNFINISHED, _UNBRACKETED):
        text = malformed.sub("", text)
    return _STRAY_END.sub(r"\1", text)


def ends_inside_marker(text: str) -> bool:
    """A thought may run over several lines, and its later lines are as private as its first."""
    return _UNCLOSED.search(text) is not None


def closes_marker(line: str) -> bool:
    return re.match(rf"{_BODY}{_END}", line) is not None
