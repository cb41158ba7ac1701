"""character.toml: the few facts about a character that are parameters and not prose."""

import re
import tomllib
from dataclasses import dataclass, field
from difflib import get_close_matches

from pydantic import ValidationError

from persona.character.model import OPTIONS_FILE, Finding
from persona.character.proactive import Proactive
from persona.character.report import Report, quoted
from persona.core.text import one_line

DEFAULT_LOCALE = "zh-CN"
_LOCALES = {
    **dict.fromkeys(("zh-cn", "zh", "zh-hans", "zh-hans-cn"), DEFAULT_LOCALE),
    **dict.fromkeys(("zh-tw", "zh-hant", "zh-hant-tw"), "zh-TW"),
    **dict.fromkeys(("zh-hk", "zh-hant-hk"), "zh-HK"),
}
_KEYS = ("locale", "aliases", "id", "relic", "proactive")
_LONGEST_FILE = 8_000  # tomllib takes quadratic time over a long dotted key
_EXAMPLE = '照这样写：locale = "zh-TW"，另起一行 aliases = ["满满", "小满子"]'
_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_RELIC_LINE = re.compile(r"""^ *+relic *+= *+["']?([\w-]+)""", re.MULTILINE | re.IGNORECASE)
# What a Chinese input method types in place of TOML's own marks.
_TOML_MARKS = str.maketrans("“”＂‘’，、＝［］【】＃\u3000\u00a0", '"""\'\',,=[][]#  ')


@dataclass(frozen=True)
class Options:
    locale: str = DEFAULT_LOCALE
    aliases: tuple[str, ...] = ()
    id: str = ""
    relic: str = ""
    proactive: Proactive = field(default_factory=Proactive)


def parse_options(text: str) -> tuple[Options | None, list[Finding]]:
    """The options, or None if the text is not TOML. A bad value costs only itself."""
    report = Report(OPTIONS_FILE)
    table = _load(text, report)
    if table is None:
        return None, report.findings()
    locale, aliases = DEFAULT_LOCALE, tuple[str, ...]()
    relic, proactive = "", Proactive()
    for key, value in table.items():
        if key.lower() == "locale":
            locale = _locale(value, _line_of(key, text), report)
        elif key.lower() == "aliases":
            aliases = _aliases(value, _line_of(key, text), report)
        elif key.lower() == "relic":
            relic = _relic(value)
        elif key.lower() == "proactive":
            proactive = _proactive(value, text, report)
        elif key.lower() not in _KEYS:
            nearest = get_close_matches(key.lower(), _KEYS, n=1)
            fix = f"多半是想写 {nearest[0]}" if nearest else f"删掉它；{_EXAMPLE}"
            report.add(_line_of(key, text), "UNKNOWN_KEY", f"不认识{quoted(key)}，没有用上", fix)
    own_id = str(table.get("id", "")).upper()
    return Options(locale, aliases, own_id, relic, proactive), report.findings()


def _load(text: str, report: Report) -> dict[str, object] | None:
    if len(text) > _LONGEST_FILE:
        report.add(0, "TOO_LONG", f"文件超过了 {_LONGEST_FILE} 字，没有用上", "确认没有放错文件")
        return None
    text = _FENCE.sub("", text)
    for spelling in (text, text.translate(_TOML_MARKS)):
        try:
            return tomllib.loads(spelling)
        except (ValueError, RecursionError) as error:
            place = re.search(r"at line (\d+)", str(error))
    line = int(place[1]) if place else text.rstrip().count("\n") + 1
    report.add(line, "BAD_TOML", "这里不是合法的 TOML，整个文件都没有用上", _EXAMPLE)
    return None


def _locale(value: object, line: int, report: Report) -> str:
    if isinstance(value, str) and (locale := _LOCALES.get(value.strip().lower().replace("_", "-"))):
        return locale
    why = f"不认识这个 locale，按 {DEFAULT_LOCALE} 处理"
    report.add(line, "BAD_VALUE", why, '写 "zh-CN"、"zh-TW" 或 "zh-HK"')
    return DEFAULT_LOCALE


def _aliases(value: object, line: int, report: Report) -> tuple[str, ...]:
    entries = value if isinstance(value, list) else [value]
    texts = [entry for entry in entries if isinstance(entry, str)]
    if len(texts) < len(entries):
        why = "aliases 里有的不是文字，那几个没有用上"
        report.add(line, "BAD_VALUE", why, '每个别名都加上引号：aliases = ["满满", "233"]')
    aliases = (one_line(alias) for text in texts for alias in re.split("[,，、]", text))
    return tuple(filter(None, aliases))


def relic_in_broken(text: str) -> str:
    """The mark alone, from a file that is not TOML as a whole."""
    found = _RELIC_LINE.search(text.translate(_TOML_MARKS))
    return _relic(found and found[1])


def _relic(value: object) -> str:
    """Any mark counts, since a slip here must not cost the disclosures."""
    kind = str(value or "").strip().lower()
    return {"true": "human", "false": ""}.get(kind, kind)


def _proactive(value: object, text: str, report: Report) -> Proactive:
    table = value if isinstance(value, dict) else {"proactive": value}
    usable = {}
    for key, setting in table.items():
        try:
            Proactive.model_validate({key: setting})
        except ValidationError:
            why = f"[proactive] 里的{quoted(key)}不认识或写得不对，没有用上"
            report.add(_line_of(key, text), "BAD_VALUE", why, "对照 docs/importing.md 里的例子")
        else:
            usable[key] = setting
    return Proactive.model_validate(usable)


def _line_of(key: str, text: str) -> int:
    for number, line in enumerate(text.split("\n"), 1):
        if re.split(r"[=＝.\]]", line, maxsplit=1)[0].strip(" \t[\"'") == key:
            return number
    return 0
