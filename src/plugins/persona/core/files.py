"""Text files, read as people save them and written so that a crash leaves no half."""

import codecs
import os
import re
import stat
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO

from persona.core.errors import FileError
from persona.core.text import has_han

MAX_FILE_BYTES = 1024 * 1024

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LEGACY_ENCODINGS = ("gb18030", "cp950")  # GBK and Big5, as Windows writes them
_PLAUSIBLE = 0.6
_CONTROL = re.compile("[\x01-\x08\x0e-\x1f\x7f]")
_MOST_STRAY_CONTROLS = 4  # input methods and `copy` leave one or two; a binary file has many
_BEYOND_TWO_BYTES = re.compile("[^\x00-\u07ff]")
_TWO_BYTE_RUN = re.compile("[\x80-\u07ff]+")
_CYRILLIC_OR_GREEK_WORD = re.compile(r"(.)(?!\1)(?<=[А-яΑ-ω])[а-яα-ω]+")
_WESTERN = re.compile("[\xa0-\u017f]+")


class _Garbled(ValueError):
    """The bytes are not whole text in any encoding that people here use."""


def read_bytes(path: Path) -> bytes | None:
    """The file's content, or None if there is no such file."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise FileError(f"{path.name} 不是普通文件", "删掉它，换成一个文本文件")
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise FileError(f"读不了 {path.name}（{error.strerror}）", "检查文件的权限") from error
    if len(content) > MAX_FILE_BYTES:
        raise FileError(f"{path.name} 超过了 1 MB 的上限", "删减内容，或确认没有放错文件")
    return content


def decode(content: bytes, name: str) -> str:
    """`content` as text with LF line ends. `name` is the file's, for the error.

    Almost any bytes decode as GBK, so a reading counts only if it looks like something that a
    person wrote. What cannot be read with confidence is refused.
    """
    try:
        text, controls = _CONTROL.subn("", _decode_any(content))
        if "\0" in text or controls > max(_MOST_STRAY_CONTROLS, len(text) // 200):
            raise _Garbled
    except (UnicodeDecodeError, _Garbled) as error:
        cause = f"{name} 不是完整的文本（没保存完，或编码认不出）"
        raise FileError(cause, "用 UTF-8 重新保存一次") from error
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    if "\ufffd" in text:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise FileError(f"{name} 第 {line} 行有乱码", "改掉乱码，再用 UTF-8 保存")
    if _was_saved_garbled(text):
        raise FileError(f"{name} 是用错编码打开后存成的乱码", "找回原来的内容，再用 UTF-8 保存")
    return text


def read_text(path: Path) -> str | None:
    content = read_bytes(path)
    return None if content is None else decode(content, path.name)


def write_text(path: Path, text: str, *, private: bool = False) -> None:
    """Replace the file in one step. A private file is readable by its owner alone."""
    try:
        with replacing(path, private=private) as file:
            file.write(text.encode())
    except OSError as error:
        raise FileError(
            f"写不了 {path.name}（{error.strerror}）", "检查磁盘空间和文件夹的权限"
        ) from error


@contextmanager
def replacing(path: Path, *, private: bool) -> Iterator[IO[bytes]]:
    """What is written appears at `path` whole or not at all. Raises `OSError`."""
    draft = draft_beside(path)
    try:
        with writing_to_disk(draft) as file:
            yield file
        if not private:
            draft.chmod(0o644)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def draft_beside(path: Path) -> Path:
    """A new file, hidden and private, that can be renamed over `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    os.close(handle)
    return Path(name)


@contextmanager
def writing_to_disk(path: Path) -> Iterator[IO[bytes]]:
    """Without the sync, a rename can survive a power cut that the content does not."""
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _decode_any(content: bytes) -> str:
    for mark, encoding in _WIDE_MARKS:
        if content.startswith(mark):
            return _decode_marked(content, encoding)
    if b"\0" in content:
        return _decode_unmarked_utf16(content)
    return _decode_narrow(content)


def _decode_marked(content: bytes, encoding: str) -> str:
    if encoding == "utf-16-le" and content.endswith(b"\n"):
        # PowerShell made the file, and cmd or bash appended to it.
        wide, newline, narrow = content.rpartition(b"\n\0")
        return (wide + newline).decode(encoding) + _decode_narrow(narrow)
    return content.decode(encoding)


def _decode_unmarked_utf16(content: bytes) -> str:
    """UTF-16 without a mark: the whole file, or the lines that PowerShell's `>>` appended."""
    start = content.rfind(b"\n", 0, content.index(b"\0")) + 1
    if content.endswith(b"\n\0") and start and content[start] and len(content[start:]) % 2 == 0:
        text = content[start:].decode("utf-16-le", "replace")
        if _share_of_sense(text) >= _PLAUSIBLE:
            return _decode_narrow(content[:start]) + text
    readings = (content.decode(encoding, "replace") for encoding in ("utf-16-le", "utf-16-be"))
    text = max(readings, key=_share_of_sense)
    # Zero bytes that pad a narrow file give no ASCII here, where real UTF-16 always has some.
    if _share_of_sense(text) < _PLAUSIBLE or "\ufffd" in text or not re.search("[\n -~]", text):
        raise _Garbled
    return text


def _decode_narrow(content: bytes) -> str:
    """UTF-8, GBK or Big5, line by line: Windows appends in its own encoding, whatever is there."""
    lines = [line.removeprefix(codecs.BOM_UTF8) for line in content.splitlines(keepends=True)]
    readings = {line: _as_utf8(line) for line in dict.fromkeys(lines) if not line.isascii()}
    has_utf8 = content.startswith(codecs.BOM_UTF8) or any(
        has_han(text) and _plausibility(text) >= _PLAUSIBLE for text in readings.values() if text
    )
    if None in readings.values() and not has_utf8:
        legacy = set(readings)
    else:
        legacy = {
            line
            for line, text in readings.items()
            if text is None or _is_utf8_by_accident(text, shortest=2 if has_utf8 else 1)
        }
    encoding = _legacy_encoding(legacy) if legacy else "utf-8"
    return "".join(line.decode(encoding if line in legacy else "utf-8") for line in lines)


def _as_utf8(line: bytes) -> str | None:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return None


def _is_utf8_by_accident(line: str, shortest: int) -> bool:
    """One GBK character in five is valid UTF-8 too: 小雪 comes out as `Сѩ`."""
    if _BEYOND_TWO_BYTES.search(line):
        return False
    is_odd = False
    for run in _TWO_BYTE_RUN.finditer(line):
        if _plausibility(run[0].encode().decode("gb18030", "replace")) < 1:
            return False
        neighbours = line[max(run.start() - 1, 0) : run.start()] + line[run.end() : run.end() + 1]
        is_accents_alone = (
            len(run[0]) > 1 and run[0].isalpha() and not re.search("[A-Za-z]", neighbours)
        )
        is_western = _WESTERN.fullmatch(run[0]) and not is_accents_alone
        is_odd |= len(run[0]) >= shortest and not (
            is_western or _CYRILLIC_OR_GREEK_WORD.fullmatch(run[0])
        )
    return is_odd


def _legacy_encoding(lines: set[bytes]) -> str:
    """The encoding in which these lines read best, unless one of them is damaged UTF-8."""
    content = b"\n".join(lines)
    scores = {name: _plausibility(content.decode(name, "replace")) for name in _LEGACY_ENCODINGS}
    encoding = max(scores, key=scores.__getitem__)  # GBK wins a tie
    if scores[encoding] < _PLAUSIBLE:
        raise _Garbled
    for line in lines:
        as_utf8 = line.decode("utf-8", "replace")
        as_legacy = line.decode(encoding)
        if has_han(as_utf8) and _plausibility(as_utf8) > max(_plausibility(as_legacy), 0.4):
            raise _Garbled
        if len(lines) == 1 and _is_cut_utf8(line):
            raise _Garbled
    return encoding


def _is_cut_utf8(line: bytes) -> bool:
    try:
        line.decode()
    except UnicodeDecodeError as error:
        return error.reason == "unexpected end of data"
    return False


def _was_saved_garbled(text: str) -> bool:
    """Whether an editor misread UTF-8 and saved what it showed: 鍚嶅瓧 for 名字."""
    if _plausibility(text) >= 0.9:
        return False
    for encoding in ("gb18030", "cp1252", "latin-1"):
        original = text.encode(encoding, "ignore").decode("utf-8", "replace")
        if sum(map(has_han, set(original))) >= 4 and _plausibility(original) > _PLAUSIBLE:
            return True
    return False


def _share_of_sense(text: str) -> float:
    """Like `_plausibility`, with ASCII counted as sense."""
    wide = sum(not character.isascii() for character in text)
    return (len(text) - wide + wide * _plausibility(text)) / len(text)


def _plausibility(text: str) -> float:
    """Near 1 for Chinese that a person wrote, and far lower for the wrong decoding of it."""
    counts = [(character, n) for character, n in Counter(text).items() if not character.isascii()]
    total = sum(n for _, n in counts)
    return sum(_familiarity(character) * n for character, n in counts) / total if total else 1.0


@lru_cache(maxsize=8192)
def _familiarity(character: str) -> float:
    """GB 2312 and Big5 each put their everyday characters in one block, so no list is needed."""
    gb, big5 = character.encode("gb2312", "ignore"), character.encode("big5", "ignore")
    if b"\xb0\xa1" <= gb <= b"\xd7\xf9" or b"\xa4\x40" <= big5 <= b"\xc6\x7e":
        return 1.0
    if character in "，。：｜、；！？（）「」『』“”‘’《》【】…—～·→\u3000":
        return 1.0
    if has_han(character):
        return 0.7 if gb else 0.0  # names draw on the second block of GB 2312
    if unicodedata.category(character).startswith("C"):
        return -1.0
    return 0.0 if character == "\ufffd" else 0.5
