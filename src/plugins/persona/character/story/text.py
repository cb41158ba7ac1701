"""A novel's file. Unlike a character's it is large, and a few broken bytes in it are usual."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

from persona.core.errors import FileError
from persona.core.files import decode

MAX_MEGABYTES = 64

_SAMPLE_BYTES = 60_000
_MOST_DAMAGE = 0.005
_ENCODINGS = ("utf-8", "gb18030", "cp950", "utf-16-le", "utf-16-be")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTAINERS = (b"PK\x03\x04", b"%PDF", b"Rar!", b"7z\xbc\xaf", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")
_EVERYDAY = "，。的一是了不在人有我他她你之道说說这這来來"
_JUNK = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufffd]")
_INVISIBLE = re.compile("[\ufeff\u200b]")


class Text(NamedTuple):
    content: str
    damaged: int
    """How many characters could not be read and were left out."""


def read_novel(path: Path) -> Text:
    content = _read(path)
    if content.startswith(_CONTAINERS):
        raise FileError(f"{path.name} 是电子书、文档或压缩包，不是纯文本", "先解压或转成 TXT")
    text, damaged = _JUNK.subn("", content.decode(_encoding(content), "replace"))
    if damaged > max(len(text) * _MOST_DAMAGE, 2):
        # Either it was joined from files in different encodings, or this names the fault.
        text, damaged = decode(content, path.name), 0
    else:
        decode(text[:_SAMPLE_BYTES].encode(), path.name)  # refuses text that was saved garbled
    text = _INVISIBLE.sub("", text)
    if not text.strip():
        raise FileError(f"{path.name} 里没有文字", "确认没有拿错文件")
    return Text(text, damaged)


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise FileError(f"找不到文件 {path}", "写小说 TXT 文件的路径")
        if path.stat().st_size > MAX_MEGABYTES * 2**20:
            raise FileError(f"{path.name} 超过了 {MAX_MEGABYTES} MB 的上限", "按卷拆成几个文件")
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"读不了 {path.name}（{error.strerror}）", "检查文件的权限") from error


def _encoding(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    middle = len(content) // 4 * 2  # even, for UTF-16; the start may be all in English
    samples = (content[:_SAMPLE_BYTES], content[middle : middle + _SAMPLE_BYTES])

    def sense(encoding: str) -> int:
        text = "".join(sample.decode(encoding, "replace") for sample in samples)
        return sum(map(text.count, _EVERYDAY + " ")) - len(_JUNK.findall(text))

    return max(_ENCODINGS, key=sense)
