"""`[[名字:内容]]`: how the model speaks to the engine. However it is written, no chat sees one."""

import re
from collections.abc import Callable

from persona.core.text import HAN
from persona.core.turn import Marker

SILENCE = "沉默"
MENTION = "@"

_TRADITIONAL = {"記住": "记住", "＠": MENTION}
_OPEN, _CLOSE, _COLON = r"[\[【［〔]", r"[\]】］〕]", "[:：]"
_NOT_BRACKET = r"[^\[【［〔\]】］〕]"
_NAMES = "沉默|心想|表情|记住|記住|心情|提醒"
# Everything up to the double closing bracket, but never into the next marker.
_BODY = rf"(?:(?!{_OPEN}{{2}}).)*?"
_END = rf"{_CLOSE}{{2,}}"

_KNOWN = re.compile(
    rf"{_OPEN}{{2,}}\s*(?P<name>{_NAMES}|[@＠])\s*{_COLON}?(?P<argument>{_BODY}){_END}"
    # One bracket is taken for a marker only where nothing else can be meant: 【提醒】 is prose.
    rf"|{_OPEN}+\s*(?P<lone>(?:{_NAMES})(?=\s*{_COLON})|沉默(?=\s*{_CLOSE})|[@＠])\s*{_COLON}?"
    rf"(?P<lone_argument>(?:{_NOT_BRACKET}|{_OPEN}{_NOT_BRACKET}*{_CLOSE})*){_CLOSE}+"
    rf"|^\s*[（(]?(?P<bare>沉默)[）)]\s*$",
    re.S,
)
_BROKEN = re.compile(
    rf"{_OPEN}{{2,}}\s*(?:{_NAMES}|[@＠]).*|{_OPEN}\s*(?:{_NAMES})\s*{_COLON}.*"
    rf"|^\s*心想\s*{_COLON}.*|[（(]\s*心想\s*{_COLON}[^）)]*[）)]?"
    rf"|(?:{_NAMES}){_COLON}?{_NOT_BRACKET}{{0,200}}{_END}"
)
# Not `[[1, 2], [3, 4]]` or `table[[i]]`, which are data.
_UNKNOWN = re.compile(
    rf"(?:(?<![A-Za-z0-9_\[]){_OPEN}{{2,}}\s*(?=[A-Za-z:：/]|{_CLOSE}|$)|{_OPEN}{{2,}}\s*(?=[{HAN}]))"
    rf"(?:{_BODY}{_END}|{_NOT_BRACKET}*{_CLOSE}?)",
    re.S,
)
_STRAY_END = re.compile(rf"^({_NOT_BRACKET}*){_END}")
_UNCLOSED = re.compile(rf"{_OPEN}{{2}}\s*(?:{_NAMES})\s*{_COLON}{_NOT_BRACKET}*\Z")
_ANY_BRACKET = re.compile(f"{_OPEN}|{_CLOSE}|心想|沉默")


def take_markers(text: str, on_marker: Callable[[Marker], str], *, in_code: bool = False) -> str:
    """`text` with each marker replaced by what `on_marker` makes of it, and bad ones dropped."""
    if not _ANY_BRACKET.search(text):
        return text

    def replace(match: re.Match[str]) -> str:
        name = match["name"] or match["lone"] or match["bare"]
        argument = match["argument"] or match["lone_argument"] or ""
        return on_marker(Marker(_TRADITIONAL.get(name, name), argument.strip()))

    text = _KNOWN.sub(replace, text)
    if in_code:  # `[[ -f x ]]` and its kin belong to the code
        return text
    return _STRAY_END.sub(r"\1", _UNKNOWN.sub("", _BROKEN.sub("", text)))


def ends_inside_marker(text: str) -> bool:
    """A thought may run over several lines, and its later lines are as private as its first."""
    return _UNCLOSED.search(text) is not None


def closes_marker(line: str) -> bool:
    return re.match(rf"{_BODY}{_END}", line) is not None
