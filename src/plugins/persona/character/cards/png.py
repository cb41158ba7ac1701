"""The PNG that carries a card. Chunks are walked by hand, so that no pixel is decoded."""

import base64
import io
import json
import struct
import zlib
from collections.abc import Iterator

from persona.character.lore import MAX_BOOK_BYTES
from persona.core.errors import FileError

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

_KEYWORDS = (b"ccv3", b"chara")  # the first that is present wins
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_MAX_CHUNKS = 100_000
_MAX_PIXELS = 40_000_000
_LONGEST_TEXT = MAX_BOOK_BYTES * 3 // 2


def split_png(content: bytes, name: str) -> tuple[bytes, bytes]:
    """The card's JSON, and the picture without any text."""
    texts, picture = {}, [PNG_SIGNATURE]
    for kind, chunk in _chunks(content, name):
        if kind in _TEXT_CHUNKS:
            keyword, _, text = chunk[8:-4].partition(b"\0")
            texts[keyword.lower()] = kind, text
        else:
            picture.append(chunk)
    if not (found := next((texts[each] for each in _KEYWORDS if each in texts), None)):
        raise FileError(
            f"{name} 只是一张图片，里面没有角色卡",
            "聊天软件转发图片时会去掉卡片数据，请下载原图，或改用 JSON",
        )
    try:
        text = _inflated(*found).strip()
        card = text if text.startswith(b"{") else base64.b64decode(text + b"==")
    except (ValueError, zlib.error) as error:
        raise FileError(f"{name} 里的角色卡数据损坏了，或者太大", "重新下载或导出一次") from error
    return card, b"".join(picture)


def with_card(picture: bytes | None, card: object) -> bytes:
    """Without a usable picture the card gets a plain one."""
    from PIL import Image

    if not (png := picture and as_png(picture)):
        Image.new("RGB", (400, 600), "#d8e2dc").save(blank := io.BytesIO(), "PNG")
        png = blank.getvalue()
    body = b"tEXtchara\0" + base64.b64encode(json.dumps(card, ensure_ascii=False).encode())
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return png[:-12] + chunk + png[-12:]  # ahead of IEND, as SillyTavern puts it


def as_png(picture: bytes) -> bytes | None:
    """The pixels alone, without EXIF or text. None if it is not a picture of a sane size."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(picture), formats=("PNG", "JPEG", "WEBP", "GIF")) as image:
            if image.width * image.height > _MAX_PIXELS:
                return None
            image.convert("RGBA").save(png := io.BytesIO(), "PNG")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return png.getvalue()


def _chunks(content: bytes, name: str) -> Iterator[tuple[bytes, bytes]]:
    start = len(PNG_SIGNATURE)
    for _ in range(_MAX_CHUNKS):
        end = start + 12 + int.from_bytes(content[start : start + 4])
        if end > len(content):
            break
        yield (kind := content[start + 4 : start + 8]), content[start:end]
        if kind == b"IEND":
            return
        start = end
    raise FileError(f"{name} 不是完整的 PNG，像是没下载完", "重新下载一次")


def _inflated(kind: bytes, text: bytes) -> bytes:
    if kind == b"tEXt":
        return text
    if kind == b"iTXt":
        is_compressed, (_, _, text) = text[:1] == b"\1", text[2:].split(b"\0", 2)
    else:
        is_compressed, text = True, text[1:]
    if not is_compressed:
        return text
    inflater = zlib.decompressobj()
    text = inflater.decompress(text, _LONGEST_TEXT)
    if not inflater.eof:
        raise ValueError("cut off, or too long")
    return text
