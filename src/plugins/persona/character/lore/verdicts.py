"""Why an entry fired, or did not."""

from enum import Enum
from typing import NamedTuple

from persona.character.lore.library import Ranked


class Why(Enum):
    CONSTANT = "常驻"
    STICKY = "还在黏性期内"
    KEY = "命中关键词"
    RECURSION = "被其他条目的内容带出"
    DISABLED = "已停用"
    FILTERED = "限定给别的角色或别的生成方式"
    DELAYED = "聊天的消息数还没到它的延迟"
    COOLING = "还在冷却"
    AWAITS_RECURSION = "只在递归时触发"
    EXCLUDES_RECURSION = "关键词只出现在其他条目里，而它不可被递归"
    NO_KEY = "扫描的消息里没有它的关键词"
    NOT_WHOLE = "关键词出现了，但大小写不符，或紧挨着字母数字"
    SECONDARY = "主关键词出现了，但次要关键词的条件不满足"
    TIMED_OUT = "正则超时"
    GROUP = "同组的其他条目胜出"
    PROBABILITY = "这次没掷中概率"
    BUDGET = "超出了 token 预算"
    NO_PLACE = "触发了，但内容为空或没有可用的插入位置"


class Candidate(NamedTuple):
    ranked: Ranked
    why: Why
    key: str = ""
    """The primary key that was found."""


class Fired(NamedTuple):
    ranked: Ranked
    why: Why
    key: str
    text: str
    """Its content, with macros expanded."""
    tokens: int

    @property
    def is_placed(self) -> bool:
        return self.ranked.entry.has_place and bool(self.text)
