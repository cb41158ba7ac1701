"""Opening a picture, and judging how good an avatar it would make."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

from PIL import Image, ImageChops, ImageOps

from persona.core.errors import FileError
from persona.core.trace import Explained

_MAX_MEGABYTES, _MAX_PIXELS = 40, 50_000_000
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")
_WORKING_SIDE = 2048
_TOLERANCE = 20  # of 255: JPEG's noise stays under it
_PLAIN_SHARE, _CLEAR_SHARE = 0.75, 0.3


class Ground(Explained):
    TRANSPARENT = "transparent", "透明"
    PLAIN = "plain", "纯色"
    BUSY = "busy", "复杂"


_POINTS = {Ground.TRANSPARENT: 50, Ground.PLAIN: 40, Ground.BUSY: 10}


@dataclass(frozen=True)
class Rated:
    path: Path
    size: tuple[int, int]
    ground: Ground

    @property
    def score(self) -> int:
        """Out of 100: half for the ground, half for the shorter side, which is full at 1024."""
        points = _POINTS[self.ground] + 50 * min(min(self.size) / 1024, 1)
        return round(points * min(min(self.size) / 256, 1))  # no ground makes up for a thumbnail

    @property
    def advice(self) -> str:
        remarks = (
            "太小，放大会糊" * (min(self.size) < 512),
            "抠图要用 rembg" * (self.ground is Ground.BUSY),
        )
        return "；".join(filter(None, remarks)) or "合适"


def rate(path: Path) -> Rated:
    image, size = open_picture(path)
    if image.getchannel("A").getbbox() is None or all(b.entropy() == 0 for b in image.split()):
        raise FileError(f"{path.name} 是一张空白的图", "换一张有角色的图")
    if _share_of_rim(image.getchannel("A").point(lambda a: 255 * (a < 32))) >= _CLEAR_SHARE:
        return Rated(path, size, Ground.TRANSPARENT)
    is_plain = _share_of_rim(like_ground(image)) >= _PLAIN_SHARE
    return Rated(path, size, Ground.PLAIN if is_plain else Ground.BUSY)


def open_picture(path: Path) -> tuple[Image.Image, tuple[int, int]]:
    """Upright, in RGBA, of a workable size and with no metadata; and the size that it had."""
    if not path.is_file():
        raise FileError(f"找不到图片 {path}", "检查路径")
    too_large = FileError(f"{path.name} 太大了", f"缩到 {_MAX_MEGABYTES} MB、五千万像素以内")
    try:
        if path.stat().st_size > _MAX_MEGABYTES * 2**20:
            raise too_large
        with Image.open(path, formats=_FORMATS) as opened:
            if opened.width * opened.height > _MAX_PIXELS:
                raise too_large
            ImageOps.exif_transpose(opened, in_place=True)
            is_deep = opened.mode == "I;16"  # a plain conversion would clip it to white
            image = (opened.point(lambda v: v / 256) if is_deep else opened).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = f"{path.name} 读不了，或不是完整的图片"
        raise FileError(cause, "用 PNG、JPEG、WebP、GIF 或 BMP") from error
    size = image.size
    image.thumbnail((_WORKING_SIDE, _WORKING_SIDE), Image.Resampling.LANCZOS)
    image.info.clear()
    return image, size


def like_ground(image: Image.Image) -> Image.Image:
    """A mask of what has the colour of the picture's rim."""
    flat = image.convert("RGB")
    colour = tuple(median_low(_rim(band)) for band in flat.split())
    red, green, blue = ImageChops.difference(flat, Image.new("RGB", flat.size, colour)).split()
    distance = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    return distance.point(lambda value: 255 * (value <= _TOLERANCE))


def _rim(band: Image.Image) -> bytes:
    """Top, left and right. A bust runs off the bottom."""
    width, height = band.size
    boxes = ((0, 0, width, 1), (0, 0, 1, height), (width - 1, 0, width, height))
    return b"".join(band.crop(box).tobytes() for box in boxes)


def _share_of_rim(mask: Image.Image) -> float:
    rim = _rim(mask)
    return rim.count(255) / len(rim)
