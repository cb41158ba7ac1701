"""Text files, read as people save them and written so that a crash leaves no half."""

import codecs
import os
import stat
import tempfile
from pathlib import Path

from persona.core.errors import FileError

MAX_FILE_BYTES = 1024 * 1024

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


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
    """`content` as text with LF line ends. `name` is the file's, for the error."""
    for encoding in _likely_encodings(content):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    raise FileError(f"{name} 不是完整的文本（没保存完，或编码认不出）", "用 UTF-8 重新保存一次")


def read_text(path: Path) -> str | None:
    content = read_bytes(path)
    return None if content is None else decode(content, path.name)


def write_text(path: Path, text: str, *, private: bool = False) -> None:
    """Replace the file in one step. A private file is readable by its owner alone."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        draft = Path(name)
        try:
            with os.fdopen(handle, "w", encoding="utf-8", newline="\n") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.chmod(0o600 if private else 0o644)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(
            f"写不了 {path.name}（{error.strerror}）", "检查磁盘空间和文件夹的权限"
        ) from error


def _likely_encodings(content: bytes) -> tuple[str, ...]:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return (encoding,)
    if b"\0" in content:
        # UTF-16 without a mark: each ASCII character has a zero byte, always on the same side.
        even, odd = content[0::2].count(0), content[1::2].count(0)
        return ("utf-16-le" if odd > even else "utf-16-be",)
    return ("utf-8", "gb18030")
