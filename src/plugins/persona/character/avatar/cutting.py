"""Taking the figure off its ground, and framing it in a square."""

from PIL import Image, ImageChops, ImageFilter, ImageOps

from persona.character.avatar.rating import Ground, like_ground
from persona.core.errors import PersonaError

_MARGIN = 0.08
_FULL_LENGTH = 1.6  # a figure this much taller than wide is shown from the chest up
_SMALLEST_FIGURE = 0.01


def cut_out(image: Image.Image, ground: Ground) -> Image.Image:
    """Raises `PersonaError` with the reason if the ground has to stay."""
    if ground is Ground.TRANSPARENT:
        return image
    mask = _off_plain_ground(image) if ground is Ground.PLAIN else _by_rembg(image)
    if sum(mask.histogram()[128:]) < _SMALLEST_FIGURE * mask.width * mask.height:
        raise PersonaError("分不出人物和背景，没有抠图", "换一张人物更大、和背景反差更大的图")
    figure = image.copy()
    figure.putalpha(ImageChops.darker(mask, image.getchannel("A")))
    return figure


def frame_figure(figure: Image.Image, side: int) -> Image.Image:
    solid = figure.getchannel("A").point(lambda alpha: 255 * (alpha >= 32))
    left, top, right, bottom = solid.getbbox() or (0, 0, *figure.size)
    runs_off = bottom >= figure.height - 1
    if bottom - top > _FULL_LENGTH * (right - left):
        bottom, runs_off = top + max(right - left, (bottom - top) * 2 // 5), True
        upper = solid.crop((0, top, figure.width, bottom)).getbbox()
        left, right = (upper[0], upper[2]) if upper else (left, right)
    size = round(max(right - left, bottom - top) * (1 + _MARGIN * (1 if runs_off else 2)))
    x = (left + right - size) // 2
    y = bottom - size if runs_off else (top + bottom - size) // 2  # a cut edge must not float
    return figure.crop((x, y, x + size, y + size)).resize((side, side), Image.Resampling.LANCZOS)


def frame_whole(image: Image.Image, side: int) -> Image.Image:
    """Faces are usually near the top."""
    return ImageOps.fit(image, (side, side), Image.Resampling.LANCZOS, centering=(0.5, 0))


def _off_plain_ground(image: Image.Image) -> Image.Image:
    """Only ground that joins the top or a side goes, so white eyes and shirts on white stay."""
    width, height = image.size
    ground, unseen = b"\xff", bytearray(like_ground(image).tobytes())
    mask = bytearray(b"\xff" * len(unseen))
    seeds = [*range(width), *range(0, len(unseen), width), *range(width - 1, len(unseen), width)]
    while seeds:  # a run of pixels at a time: Pillow's own flood fill takes seconds
        if not unseen[at := seeds.pop()]:
            continue
        row = at - at % width
        start = max(unseen.rfind(0, row, at) + 1, row)
        end = found if (found := unseen.find(0, at, row + width)) >= 0 else row + width
        unseen[start:end] = mask[start:end] = bytes(end - start)
        for step in (each for each in (-width, width) if 0 <= row + each < len(unseen)):
            at = start + step
            while at >= 0 and (at := unseen.find(ground, at, end + step)) >= 0:
                seeds.append(at)
                at = unseen.find(0, at, end + step)
    hard = Image.frombytes("L", (width, height), bytes(mask))
    # The outermost pixel is mixed with the ground, and would show as a halo.
    return hard.filter(ImageFilter.MinFilter(3)).filter(ImageFilter.GaussianBlur(0.7))


def _by_rembg(image: Image.Image) -> Image.Image:
    try:
        import rembg
    except (ImportError, SystemExit):  # it exits if it was installed without a runtime
        raise PersonaError(
            "背景复杂，抠图要用 rembg，但它没装好，所以保留了背景",
            '运行 pip install "rembg[cpu]" 后再来一次，或换一张纯色、透明背景的图',
        ) from None
    try:
        mask: Image.Image = rembg.remove(image.convert("RGB"), only_mask=True)
    except Exception as error:  # its download and its runtime each have errors of their own
        raise PersonaError(
            f"rembg 没能抠图（{type(error).__name__}），所以保留了背景",
            "它第一次用要联网下载模型，检查网络后再来一次",
        ) from error
    return mask.convert("L")
