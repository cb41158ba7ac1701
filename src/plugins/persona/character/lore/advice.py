"""What in a library will not work as its author meant."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from persona.character.lore.keys import PATTERN_SECONDS, Key, Matcher, Text
from persona.character.lore.library import Library, Ranked
from persona.character.lore.model import Entry, Logic, Position
from persona.character.model import Finding
from persona.character.report import quoted
from persona.core.settings import LoreSettings
from persona.llm.exchange import estimate_tokens

_LISTED_OF_A_KIND = 10
_CROWD_ENTRIES = 3
_CROWD_TOKENS = 400
_UNRELATED_LINES = ("\x01甲: 今天吃什么", "\x01Bo: ok", "\x01丙: 晚安，明早 8 点见！")
_STRESSES = tuple(unit * 1000 + "\0" for unit in ("a", "1", " ", "哈", "a "))
_EVERYDAY = {*"的了是我你他她在不有这那啊吗呢吧就都也一", "a", "i", "the", "you", "is", "and"}
_LIST_MARKS = re.compile("[，、；]")
_VARYING = re.compile(r"\{\{\s*(?:time|isotime|random|roll|lastmessage|idle_duration)\b", re.I)
_INSTRUCTION = re.compile(
    r"必须|禁止|不要|不得|不许|务必|请[勿用以]|应[该当]|规则|格式|输出|回复|扮演"
    r"|\b(?:must|never|always|should|do not|don't|avoid|respond|reply|write|rules?)\b",
    re.I,
)

_Advice = tuple[str, str, str]
"""A code, what is wrong, and the fix."""


def advise(
    library: Library, settings: LoreSettings, names: Sequence[str], matcher: Matcher
) -> list[Finding]:
    live = [each for each in library.ranked if each.entry.enabled and not each.entry.is_blocked]
    findings = [
        Finding(f"lore/{each.entry.book}", 0, code, f"条目「{each.entry.title}」{why}", fix)
        for each in live
        for code, why, fix in (
            *_never_fires(each, settings),
            *_key_advice(each, names),
            *_constant_advice(each.entry, library, matcher),
        )
    ]
    overall = _crowding([each.entry for each in live if each.entry.has_place], settings)
    findings = [*(Finding("lore", 0, *advice) for advice in overall), *findings]
    return [*library.findings, *_shortened(findings)]


def _never_fires(ranked: Ranked, settings: LoreSettings) -> Iterator[_Advice]:
    entry = ranked.entry
    depth = settings.scan_depth if entry.scan_depth is None else entry.scan_depth
    by_key = not entry.needs_no_key
    is_too_long = not entry.ignore_budget and estimate_tokens(entry.content) >= settings.budget
    causes = (
        (by_key and not entry.keys, "既没有关键词，也不是常驻", "加上关键词，或设为常驻"),
        (by_key and depth == 0, "的扫描深度是 0", "把扫描深度留空，或设为 1 以上"),
        (by_key and _forbids_itself(ranked), "的次要关键词排除了它自己的关键词", "改掉次要关键词"),
        (entry.probability <= 0, "的概率是 0", "调高概率，或停用它"),
        (
            entry.recursion_level and entry.exclude_recursion,
            "只在递归时触发，又不可被递归",
            "关掉一项",
        ),
        (not entry.content.strip(), "没有内容", "写上内容，或删掉它"),
        (not entry.has_place, f"的插入位置 {entry.position} 在这里不存在", "换一个位置"),
        (is_too_long, "一条就超出了预算", "把它拆短，或调高 PERSONA__LORE__BUDGET"),
    )
    for applies, cause, fix in causes:
        if applies:
            yield "LORE_NEVER", f"{cause}，永远用不上", fix


def _forbids_itself(ranked: Ranked) -> bool:
    secondary = {key.written for key in ranked.secondary_keys}
    forbids = ranked.entry.logic == Logic.NOT_ANY or (
        ranked.entry.logic == Logic.NOT_ALL and len(secondary) == 1
    )
    return forbids and bool(ranked.keys) and secondary.issuperset(ranked.entry.keys)


def _key_advice(ranked: Ranked, names: Sequence[str]) -> Iterator[_Advice]:
    if ranked.entry.needs_no_key:
        return
    for key in (*ranked.keys, *ranked.secondary_keys):
        shown = f"的关键词{quoted(key.written)}"
        if key.source and not key.pattern:
            yield "LORE_BAD_PATTERN", f"{shown}不是可用的正则，只会按原文匹配", "改正这个正则"
        elif _is_slow(key):
            yield "LORE_SLOW_PATTERN", f"{shown}碰上长消息会超时", "去掉嵌套或相邻的 * 和 +"
        elif not key.source and _LIST_MARKS.search(key.written):
            yield "LORE_NEVER", f"{shown}要整串出现才算命中", "如果是几个词，用英文逗号分开"
        elif not ranked.secondary_keys and (reason := _always_matches(key, names)):
            yield "LORE_ALWAYS", f"{shown}{reason}", "换个更具体的词；想一直生效就设为常驻"


def _is_slow(key: Key) -> bool:
    if not key.pattern:
        return False
    try:
        for text in _STRESSES:
            key.pattern.search(text, timeout=PATTERN_SECONDS)
    except (TimeoutError, MemoryError):
        return True
    return False


def _always_matches(key: Key, names: Sequence[str]) -> str:
    word = key.written.lower()
    if word in ("{{char}}", "{{user}}", "<bot>", "<user>", *(name.lower() for name in names[:1])):
        return "是说话人的名字，而名字也会被扫描，几乎每轮都命中"
    try:
        if (pattern := key.pattern) and all(
            pattern.search(line, timeout=PATTERN_SECONDS) for line in _UNRELATED_LINES
        ):
            return "什么消息都能匹配"
    except TimeoutError:
        return ""
    return "太常见，几乎每轮都命中" if word in _EVERYDAY or word == ":" else ""


def _constant_advice(entry: Entry, library: Library, matcher: Matcher) -> Iterator[_Advice]:
    if not entry.needs_no_key:
        return
    if entry.position != Position.AT_DEPTH and _VARYING.search(entry.content):
        why = "常驻在提示词前部，内容却每轮都变，前缀缓存会失效"
        yield "LORE_BREAKS_CACHE", why, "把它的位置改成深度 0"
    if entry.prevent_recursion:
        return
    text = Text(entry.content)
    ranks = sorted(library.mentioned_in(entry.content) | library.unindexed)
    woken = [
        each.entry.title
        for each in map(library.ranked.__getitem__, ranks)
        if not (each.entry.needs_no_key or each.entry.exclude_recursion)
        and any(matcher.finds(key, each.entry, text) for key in each.keys)
    ]
    if woken:
        kind = "常驻的指令" if _INSTRUCTION.search(entry.content) else "常驻的"
        why = f"是{kind}，里面有「{woken[0]}」等 {len(woken)} 个条目的关键词，每轮都会把它们带出来"
        yield "LORE_CONSTANT_RECURSES", why, "给它勾上「防止进一步递归」（preventRecursion）"


def _crowding(entries: Sequence[Entry], settings: LoreSettings) -> Iterator[_Advice]:
    last = [each for each in entries if each.position == Position.AT_DEPTH and each.depth == 0]
    tokens = sum(estimate_tokens(each.content) for each in last)
    if len(last) > _CROWD_ENTRIES or tokens > _CROWD_TOKENS:
        why = f"深度 0 上有 {len(last)} 个条目，约 {tokens} token，会把要回的消息挤远"
        yield "LORE_CROWDED", why, "只留最要紧的一两条，其余放到深度 2 以上或角色之后"
    constants = (each for each in entries if each.needs_no_key and not each.ignore_budget)
    if (tokens := sum(estimate_tokens(each.content) for each in constants)) >= settings.budget:
        why = f"常驻条目约有 {tokens} token，用光了 {settings.budget} 的预算，顺序靠后的条目进不去"
        yield "LORE_BUDGET", why, "精简常驻条目，或调高 PERSONA__LORE__BUDGET"


def _shortened(findings: Sequence[Finding]) -> Iterator[Finding]:
    counts: Counter[tuple[str, str]] = Counter()
    for finding in findings:
        counts[finding.file, finding.code] += 1
        if counts[finding.file, finding.code] <= _LISTED_OF_A_KIND:
            yield finding
    for (file, code), count in counts.items():
        if count > _LISTED_OF_A_KIND:
            why = f"还有 {count - _LISTED_OF_A_KIND} 条 {code} 没有列出"
            yield Finding(file, 0, "MORE_FINDINGS", why, "先改前面这些，再检查一次")
