"""OneBot segments as text that a model can read. Any field may be missing or of any type."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from persona.core.text import one_line, shorten, storable
from persona.qq.faces import FACES

Data = Mapping[str, Any]
Segment = tuple[str, Data]

_DETAIL_LENGTH = 60
_FORWARD_LENGTH = 400
_MARKDOWN_PICTURE = re.compile(r"!\[[^\[\]]*\]\([^()]*\)|\[\]\([^()]*\)")


@dataclass
class Content:
    text: str = ""
    mentions: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)
    quoted_id: str | None = None


def read_segments(segments: Iterable[Segment], account: str) -> Content:
    content, pieces = Content(), []
    for kind, data in segments:
        if kind == "reply":
            content.quoted_id = storable(data.get("id")) or None
        elif kind == "at":
            pieces.append(_mention(data, account, content.mentions))
        else:
            pieces.append(_describe(kind, data))
        if kind in ("image", "mface"):
            addresses = (str(data.get(key)) for key in ("url", "file"))
            content.pictures += [each for each in addresses if each.startswith("http")][:1]
    # Clients put a space of their own after a mention.
    content.text = re.sub(r"(@\S+) {2}", r"\1 ", storable("".join(pieces))).strip()
    return content


def _mention(data: Data, account: str, mentions: list[str]) -> str:
    number = str(data.get("qq", ""))
    if number == "all":
        return "@全体成员 "
    if number != account and (name := _detail(data.get("name")).lstrip("@")):
        return f"@{name} "
    mentions.append(number)
    return f"@{number} "


def _describe(kind: str, data: Data) -> str:
    if kind in _READERS:
        return _READERS[kind](data)
    if kind in _LABELS:
        label, key = _LABELS[kind]
        return _tag(label, data.get(key))
    return "" if kind in ("keyboard", "anonymous") else "[一条看不了的消息]"


def _detail(value: object, limit: int = _DETAIL_LENGTH) -> str:
    text = str(value) if isinstance(value, str | int) else ""
    return shorten(one_line(re.sub(r"[\[\]]", " ", text[: limit * 4])), limit)


def _tag(label: str, detail: object = None, limit: int = _DETAIL_LENGTH) -> str:
    words = _detail(detail, limit)
    return f"[{label}：{words}]" if words and words not in (label, "动画表情") else f"[{label}]"


def _face(data: Data) -> str:
    raw = data.get("raw")
    named = _detail(raw.get("faceText")).lstrip("/") if isinstance(raw, Mapping) else ""
    return f"[{named or FACES.get(str(data.get('id')), '表情')}]"


def _image(data: Data) -> str:
    is_sticker = str(data.get("sub_type", data.get("subType"))) == "1" or "emoji_id" in data
    return _tag("表情包" if is_sticker else "图片", data.get("summary"))


def _card(data: Data) -> str:
    card = data.get("data")
    try:
        card = json.loads(card) if isinstance(card, str) else card
    except (ValueError, RecursionError):
        card = None
    if not isinstance(card, Mapping):
        return _tag("卡片")
    meta = card.get("meta")
    details = [d for d in meta.values() if isinstance(d, Mapping)] if isinstance(meta, dict) else []
    words = [_detail(d.get(key)) for d in details[:1] for key in ("title", "desc")]
    return _tag("卡片", " ".join(filter(None, words)) or card.get("prompt"), 2 * _DETAIL_LENGTH)


def _xml(data: Data) -> str:
    brief = re.search(r'brief="([^"]*)"', str(data.get("data")))
    return _tag("卡片", brief and brief[1])


def _forward(data: Data) -> str:
    nodes = data.get("content")
    lines = [_node(node) for node in nodes[:20]] if isinstance(nodes, list) else []
    return _tag("转发的聊天记录", " / ".join(filter(None, lines)), _FORWARD_LENGTH)


def _node(node: object) -> str:
    """One forwarded message, in NapCat's shape or in the standard's."""
    if not isinstance(node, Mapping):
        return ""
    inner = node["data"] if isinstance(node.get("data"), Mapping) else node
    sender = inner["sender"] if isinstance(inner.get("sender"), Mapping) else inner
    said = inner.get("message") or inner.get("content")
    if isinstance(said, list):
        said = "".join(
            _describe(str(part.get("type")), part["data"])
            for part in said
            if isinstance(part, Mapping)
            and isinstance(part.get("data"), Mapping)
            and part.get("type") not in ("forward", "reply", "at")
        )
    return f"{_detail(sender.get('nickname'), 16) or '某人'}说“{_detail(said)}”"


_READERS: Mapping[str, Callable[[Data], str]] = {
    "text": lambda data: str(data.get("text", "")),
    "markdown": lambda data: _MARKDOWN_PICTURE.sub("", str(data.get("content", ""))),
    "face": _face,
    "image": _image,
    "json": _card,
    "miniapp": _card,
    "xml": _xml,
    "forward": _forward,
    "file": lambda data: _tag("文件", data.get("name") or data.get("file")),
    "record": lambda data: _tag("语音", data.get("text"), _FORWARD_LENGTH),
}
_LABELS = {
    "mface": ("表情包", "summary"),
    "video": ("视频", ""),
    "dice": ("掷骰子", "result"),
    "rps": ("猜拳", ""),
    "poke": ("戳一戳", ""),
    "shake": ("窗口抖动", ""),
    "share": ("链接", "title"),
    "music": ("音乐", "title"),
    "location": ("位置", "title"),
    "contact": ("名片", ""),
    "redbag": ("红包", "title"),
    "node": ("转发的聊天记录", ""),
}
