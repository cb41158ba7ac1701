"""The three files of an avatar."""

import base64
from dataclasses import dataclass
from io import BytesIO

from PIL import Image

from persona.character.avatar.cutting import cut_out, frame_figure, frame_whole
from persona.character.avatar.drawing import draw
from persona.character.avatar.looks import Looks
from persona.character.avatar.rating import Rated, open_picture
from persona.core.errors import PersonaError

_LARGE, _SMALL = 1024, 512
# Its defaults, but for specks under 8 px and one decimal, which keep the file small.
_TRACING = ("color", "stacked", "spline", 8, 6, 16, 60, 4.0, 10, 45, 1)
_NO_TRACER = (
    "avatar.svg 里嵌的是同一张位图，不是矢量路径。想要矢量的，运行 pip install vtracer 后再来一次。"
)


@dataclass(frozen=True)
class Avatar:
    picture: Image.Image
    svg: str
    caveats: tuple[str, ...] = ()
    """What was not done, and how to get it."""

    def files(self) -> dict[str, bytes]:
        small = self.picture.resize((_SMALL, _SMALL), Image.Resampling.LANCZOS)
        return {
            "avatar-512.png": _png(small),
            "avatar-1024.png": _png(self.picture),
            "avatar.svg": self.svg.encode(),
        }


def drawn(looks: Looks) -> Avatar:
    canvas = draw(looks)
    return Avatar(canvas.picture(_LARGE), canvas.svg())


def from_picture(rated: Rated) -> Avatar:
    (image, _), caveats = open_picture(rated.path), []
    try:
        picture = frame_figure(cut_out(image, rated.ground), _LARGE)
    except PersonaError as reason:
        picture = frame_whole(image, _LARGE)
        caveats.append(str(reason))
    if (svg := _traced(picture)) is None:
        caveats.append(_NO_TRACER)
    return Avatar(picture, svg or _embedded(picture), tuple(caveats))


def on_white(image: Image.Image) -> bytes:
    """For QQ, whose avatars have no transparency."""
    return _png(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"))


def _traced(picture: Image.Image) -> str | None:
    try:
        import vtracer
    except ImportError:
        return None
    hard = picture.copy()  # the tracer knows only clear and solid
    hard.putalpha(picture.getchannel("A").point(lambda alpha: 255 * (alpha >= 128)))
    svg: str = vtracer.convert_raw_image_to_svg(_png(hard), "png", *_TRACING)
    return svg.replace("<svg ", f'<svg viewBox="0 0 {_LARGE} {_LARGE}" ', 1)


def _embedded(picture: Image.Image) -> str:
    data, size = base64.b64encode(_png(picture)).decode(), f'width="{_LARGE}" height="{_LARGE}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_LARGE} {_LARGE}">'
        f'<image {size} href="data:image/png;base64,{data}"/></svg>\n'
    )


def _png(image: Image.Image) -> bytes:
    buffer = BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
