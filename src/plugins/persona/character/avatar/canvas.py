"""Flat shapes on a square of 100 units. The same shapes make the PNG and the SVG."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image, ImageColor, ImageDraw

_SUPERSAMPLING = 3
_CURVE_STEPS = 32
_ARC = 0.5523  # how far a Bézier's handles reach to make a quarter circle

_Point = tuple[float, float]


def mix(colour: str, other: str, share: float) -> str:
    pairs = zip(ImageColor.getrgb(colour), ImageColor.getrgb(other), strict=True)
    return "#" + "".join(f"{round(a + (b - a) * share):02x}" for a, b in pairs)


def oval(x: float, y: float, rx: float, ry: float | None = None) -> str:
    ry = ry or rx
    dx, dy, left, right, top, foot = rx * _ARC, ry * _ARC, x - rx, x + rx, y - ry, y + ry
    quarters = (
        ((right, y + dy), (x + dx, foot), (x, foot)),
        ((x - dx, foot), (left, y + dy), (left, y)),
        ((left, y - dy), (x - dx, top), (x, top)),
        ((x + dx, top), (right, y - dy), (right, y)),
    )
    curves = ("C" + " ".join(f"{a:.2f},{b:.2f}" for a, b in each) for each in quarters)
    return f"M{right:.2f},{y:.2f} {' '.join(curves)} Z"


def mirrored(path: str) -> str:
    return re.sub(r"(-?[\d.]+),", lambda x: f"{100 - float(x[1]):g},", path)


@dataclass(frozen=True)
class _Shape:
    path: str
    fill: str | None
    stroke: str | None
    width: float


class Canvas:
    """A path is one run of SVG's absolute M, L, Q, C and Z, with points written `x,y`."""

    def __init__(self, ground: str) -> None:
        self._ground = ground
        self._shapes: list[_Shape] = []

    def fill(self, path: str, colour: str, edge: str | None = None, *, pair: bool = False) -> None:
        """A `pair` is drawn on both sides of the middle."""
        for each in (path, mirrored(path)) if pair else (path,):
            self._shapes.append(_Shape(each, colour, edge, 0.8))

    def line(self, path: str, colour: str, width: float = 0.8, *, pair: bool = False) -> None:
        for each in (path, mirrored(path)) if pair else (path,):
            self._shapes.append(_Shape(each, None, colour, width))

    def svg(self) -> str:
        paths = "".join(
            f'<path d="{each.path}" fill="{each.fill or "none"}" '
            f'stroke="{each.stroke or "none"}" stroke-width="{each.width}"/>\n'
            for each in self._shapes
        )
        return (
            '<svg xmlns="http://www.w3.org/2000/svg" width="1024" height="1024" '
            'viewBox="0 0 100 100" stroke-linecap="round" stroke-linejoin="round">\n'
            f'<rect width="100" height="100" fill="{self._ground}"/>\n{paths}</svg>\n'
        )

    def picture(self, side: int) -> Image.Image:
        image = Image.new("RGB", (side * _SUPERSAMPLING,) * 2, self._ground)
        pen, scale = ImageDraw.Draw(image), image.width / 100
        for shape in self._shapes:
            points = [(x * scale, y * scale) for x, y in _points(shape.path)]
            if shape.fill:
                pen.polygon(points, shape.fill)
            if shape.stroke:
                radius = shape.width * scale / 2
                pen.line(points, shape.stroke, round(2 * radius))
                for x, y in points:
                    pen.ellipse((x - radius, y - radius, x + radius, y + radius), shape.stroke)
        return image.reduce(_SUPERSAMPLING)


def _points(path: str) -> list[_Point]:
    points: list[_Point] = []
    for command, numbers in re.findall("([MLQCZ])([^MLQCZ]*)", path):
        given = [(float(x), float(y)) for x, y in (pair.split(",") for pair in numbers.split())]
        if command in "QC":
            points += _curve([points[-1], *given])
        else:
            points += given or points[:1]
    return points


def _curve(controls: list[_Point]) -> Iterator[_Point]:
    for step in range(1, _CURVE_STEPS + 1):
        t, row = step / _CURVE_STEPS, [complex(*point) for point in controls]
        while len(row) > 1:
            row = [row[n] + (row[n + 1] - row[n]) * t for n in range(len(row) - 1)]
        yield row[0].real, row[0].imag
