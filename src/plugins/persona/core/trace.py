"""How a turn explains itself. It refers to messages by id and holds no text of anyone's."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Self

from persona.core.chat import Chat, new_id
from persona.core.turn import Scene


class Explained(StrEnum):
    """A stored code, together with what it means to an operator."""

    meaning: str

    def __new__(cls, code: str, meaning: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_, member.meaning = code, meaning
        return member


class Reason(Explained):
    """Why the character took a turn, or did not."""

    PRIVATE = "private", "私聊"
    MENTIONED = "mentioned", "被 @ 了"
    QUOTED = "quoted", "有人回复了它的话"
    NOT_ADDRESSED = "not_addressed", "不是对它说的"
    NOT_ALLOWED = "not_allowed", "这个群或这个人被名单挡住了"
    OTHER_PLUGIN = "other_plugin", "这是别的插件的命令"


class Outcome(Explained):
    SPOKE = "spoke", "说了话"
    QUIET = "quiet", "没说话，也没调用模型"
    CHOSE_SILENCE = "chose_silence", "它选择不说话"
    NOTHING_TO_SEND = "nothing_to_send", "模型没给出能发的话"
    MODEL_FAILED = "model_failed", "模型没能回答"
    SEND_FAILED = "send_failed", "消息没发出去"
    CANCELLED = "cancelled", "这一轮被取消了"
    CRASHED = "crashed", "程序出错了，详情在日志里"


@dataclass
class Call:
    """One request to a model."""

    model: str
    rewrite: bool = False
    streamed: bool = False
    """Its bubbles could go out before it ended."""
    seconds: float = 0
    fault: str | None = None
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    findings: list[str] = field(default_factory=list)
    """The codes of the lint's blocks."""
    hints: list[str] = field(default_factory=list)


@dataclass
class Trace:
    chat: Chat
    at: datetime
    scene: Scene
    reason: Reason
    new: list[str]
    history: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    outcome: Outcome = Outcome.CANCELLED
    account: str = ""
    persona_source: str = ""
    calls: list[Call] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    """The kinds of change that shaping made."""
    markers: list[str] = field(default_factory=list)
    """Their names, never their arguments."""
    first_bubble_seconds: float | None = None
    id: str = field(default_factory=new_id)
