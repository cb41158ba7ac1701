"""A few numbers a day, by which the character can be known again after a restart."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from persona.mind.bounds import Count
from persona.mind.growth.leanings import Leanings
from persona.store.states import State

MOST_ANCHORS = 180

_A_FEW = 10


class Anchor(BaseModel):
    day: date
    revision: Count = 0
    experience: Count = 0
    leanings: Leanings = Leanings()
    memories: Count = 0
    corrections: Count = 0


class Anchors(State):
    key = "anchors"

    daily: list[Anchor] = Field(default_factory=list)

    def with_(self, anchor: Anchor) -> "Anchors":
        others = (each for each in self.daily if each.day != anchor.day)
        return Anchors(daily=[*others, anchor][-MOST_ANCHORS:])


@dataclass(frozen=True)
class Continuity:
    state: Literal["new", "same", "changed"]
    finding: str
    fix: str = ""
    anchor: Anchor | None = None


def compare(anchor: Anchor | None, now: Anchor) -> Continuity:
    """Memories may be merged or forgotten on request, so only the loss of most of them counts."""
    if not anchor:
        return Continuity("new", "还没有锚点，聊过天之后每天会记一个")
    differences = []
    if now.revision < anchor.revision or now.experience < anchor.experience:
        differences.append(f"成长记录倒退了（经验 {anchor.experience} → {now.experience}）")
    if now.revision <= anchor.revision and now.leanings != anchor.leanings:
        differences.append("性格倾向变了")
    if anchor.memories >= _A_FEW and now.memories < anchor.memories / 2:
        differences.append(f"记忆从 {anchor.memories} 条变成了 {now.memories} 条")
    if differences:
        finding = f"和 {anchor.day} 的锚点对不上：{'，'.join(differences)}"
        fix = "是有意删的就不用管，下次睡眠会重记锚点；否则从 data/backups/ 或导出的文件恢复"
        return Continuity("changed", finding, fix, anchor)
    figures = f"第 {now.revision} 版，经验 {now.experience}，{now.memories} 条记忆"
    return Continuity("same", f"和 {anchor.day} 的锚点对得上（{figures}）", anchor=anchor)
