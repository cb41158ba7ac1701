"""Any picture that people send, as one small frame that every provider accepts."""

import base64
from io import BytesIO

from persona.llm.exchange import Picture

MAX_PIXELS = 25_000_000
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP")
_FRAME_PIXELS = 1024 * 1024  # an area and not a side, so that a long screenshot stays legible
_LONGEST_SIDE = 4096
_SHORTEST_SIDE = 32  # some providers refuse a picture that is smaller than their patch


class PictureError(Exception):
    """Why a picture cannot be had, in words for the log."""


def to_picture(content: bytes) -> Picture:
    """An upright JPEG on white, with no metadata. This blocks, so call it in a thread."""
    from PIL import Image, ImageOps

    try:
        with Image.open(BytesIO(content), formats=_FORMATS) as image:
            # A large JPEG decodes at a fraction of its size; a progressive one is held whole.
            if not image.info.get("progressive"):
                image.draft(None, _fitted(*image.size))
            if image.width * image.height > MAX_PIXELS:
                raise PictureError("像素太多")
            ImageOps.exif_transpose(image, in_place=True)
            frame: Image.Image = image
            if frame.mode == "I;16":  # a plain conversion would clip it to white
                frame = frame.point(lambda value: value / 256)
            mode = "RGBA" if frame.has_transparency_data else "RGB"
            frame = frame if frame.mode == mode else frame.convert(mode)
            frame = frame.resize(_fitted(*frame.size), Image.Resampling.LANCZOS, reducing_gap=2)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise PictureError("像素太多") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise PictureError("不是完整的 JPEG、PNG、GIF、WebP 或 BMP 图片") from None
    size = max(frame.width, _SHORTEST_SIDE), max(frame.height, _SHORTEST_SIDE)
    sheet = Image.new("RGB", size, "white")
    sheet.paste(frame, mask=frame if mode == "RGBA" else None)
    encoded = BytesIO()
    sheet.save(encoded, "JPEG", quality=85)
    return Picture("image/jpeg", base64.b64encode(encoded.getvalue()).decode())


def _fitted(width: int, height: int) -> tuple[int, int]:
    scale = min(1, (_FRAME_PIXELS / (width * height)) ** 0.5, _LONGEST_SIDE / max(width, height))
    return max(1, int(width * scale)), max(1, int(height * scale))
