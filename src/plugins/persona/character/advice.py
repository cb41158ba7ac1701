"""Advice on style rules that make a bot sound like a bot. It warns and changes nothing."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

from persona.character import topics
from persona.character.clauses import Clause, read_clauses
from persona.character.outline import Item
from persona.character.report import Report
from persona.core.folding import fold

_LONGEST_LIST_ENTRY = 5


def _mentions(clauses: list[Clause], topic: re.Pattern[str]) -> Iterable[tuple[Clause, bool]]:
    """Each clause that names the topic, and whether it forbids it there."""
    was_forbidden = False
    for clause in clauses:
        # In `不要分点，编号，总结` the ban runs on over the commas.
        is_listed = len(clause.text) <= _LONGEST_LIST_ENTRY and not topics.DEMAND.match(clause.text)
        runs_on, was_forbidden = was_forbidden and is_listed, False
        for match in topic.finditer(clause.text):
            was_forbidden = runs_on or clause.forbids(*match.span())
            yield clause, was_forbidden


def _asks_for(clauses: list[Clause], topic: re.Pattern[str]) -> bool:
    return any(not forbidden for _, forbidden in _mentions(clauses, topic))


def _outright_bans(clauses: list[Clause], topic: re.Pattern[str]) -> list[Clause]:
    bans = (clause for clause, forbidden in _mentions(clauses, topic) if forbidden)
    return [
        clause
        for clause in bans
        if not (clause.is_conditional or topics.ONLY_SOME.search(clause.text))
    ]


def _is_vague(clauses: list[Clause]) -> bool:
    """A clause is nothing but a quality, and no other says what that would look like."""
    if any(topics.SOMETHING_CONCRETE.search(clause.text) for clause in clauses):
        return False
    return any(
        not forbidden and not topics.FILLER.sub("", topics.QUALITY.sub("", clause.text))
        for clause, forbidden in _mentions(clauses, topics.QUALITY)
    )


def _forbids_speech(clauses: list[Clause]) -> bool:
    return bool(_outright_bans(clauses, topics.SPOKEN)) or _asks_for(clauses, topics.FORMAL)


def _forbids_punctuation(clauses: list[Clause]) -> bool:
    bans = _outright_bans(clauses, topics.PUNCTUATION)
    is_total = any(not topics.AT_AN_EDGE.search(clause.text) for clause in bans)
    return is_total or _asks_for(clauses, topics.SPACES_FOR_MARKS)


def _counts_commas(clauses: list[Clause]) -> bool:
    texts = [clause.text for clause in clauses]
    # `逗号少用，一句最多一个` names the comma in one clause and its number in the next.
    texts += ["逗号" + after for before, after in pairwise(texts) if _is_bare_cap(before, after)]
    return any(
        topics.COMMAS.search(text)
        and topics.CAP.search(text)
        and not (topics.FREQUENCY.search(text) or topics.MAKING_A_RULE.search(text))
        for text in texts
    )


def _is_bare_cap(before: str, after: str) -> bool:
    return "逗号" in before and after.endswith(("个", "次", "处", "以内")) and "号" not in after


class _Kind(NamedTuple):
    code: str
    fits: Callable[[list[Clause]], bool]
    why: str
    fix: str


_KINDS = (
    _Kind(
        "CUSTOMER_SERVICE",
        lambda clauses: _asks_for(clauses, topics.HELP_DESK),
        "要求礼貌、专业或者服务周到，模型就会端出客服腔",
        "改写成熟人之间怎么说，比如「您好，请问有什么事」→「咋啦」",
    ),
    _Kind(
        "VAGUE",
        _is_vague,
        "「自然」「像真人」这类话太空，模型以为自己本来就做到了",
        "写成看得见的做法，再配个例子，比如「句子短：今天累瘫了」",
    ),
    _Kind(
        "FORBID_SPOKEN",
        _forbids_speech,
        "禁掉语气词和口语，剩下的就是书面腔",
        "嫌多就写频率，比如「语气词偶尔带一个」",
    ),
    _Kind(
        "STRUCTURE",
        lambda clauses: _asks_for(clauses, topics.LAYOUT),
        "分点、标题和总结是写文章的办法，聊天里一出现就像机器",
        "删掉这条；事情多就写「一件事发一条」",
    ),
    _Kind(
        "OVERRIDE",
        lambda clauses: _asks_for(clauses, topics.OVERRIDING),
        "让模型忽略别的规则，它会连人设一起丢掉，而最后的硬规则照样生效",
        "删掉这条，直接去改你不想要的那条规则",
    ),
    _Kind(
        "SELF_AI",
        lambda clauses: _asks_for(clauses, topics.BEING_AI),
        "提醒模型它是 AI，它就会换回助手的口气，还会主动声明",
        "删掉这条；有人认真问起时，角色本来就不会否认",
    ),
    _Kind(
        "COMMA_QUOTA",
        _counts_commas,
        "给逗号定个数，模型会当成每句都该用满的份额",
        "改写频率，比如「多数句子用不着逗号，两件事分两条发」",
    ),
    _Kind(
        "NO_PUNCTUATION",
        _forbids_punctuation,
        "不让用标点，模型就会改用空格断句，更不像人",
        "改成「句子短，两件事分两条发」；短句末尾的句号会自动去掉",
    ),
)


def advise(rules: Iterable[Item], report: Report) -> None:
    for rule in rules:
        clauses = read_clauses(rule.text)
        for kind in _KINDS:
            # Owning up to someone who sincerely asks is what the character does anyway.
            if kind.code == "SELF_AI" and topics.SINCERE_QUESTION.search(fold(rule.text)):
                continue
            if kind.fits(clauses):
                report.add(rule.line, kind.code, kind.why, kind.fix)
