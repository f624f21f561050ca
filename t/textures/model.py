"""What a texture returns, from the formulas of CUDA's programming guide, in exact arithmetic."""

import itertools
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

WRAP, CLAMP, MIRROR, BORDER = range(4)
# CUarray_format, and the letter of `struct` for a channel.
LETTERS = {0x01: "B", 0x02: "H", 0x03: "I", 0x08: "b", 0x09: "h", 0x0A: "i", 0x10: "e", 0x20: "f"}

Texel = list[Fraction]


@dataclass
class Texture:
    format: int
    channels: int
    size: list[int]
    layers: int
    # For each level, the channels of all texels, row by row and layer by layer.
    levels: list[list[float]]
    modes: list[int]
    normalized: bool
    filters: bool
    promotes: bool
    srgb: bool
    filters_levels: bool
    bias: Fraction
    level_range: tuple[Fraction, Fraction]
    border: list[int]

    @property
    def gives_floats(self) -> bool:
        return self.promotes or LETTERS[self.format] in "ef"

    def size_at(self, level: int) -> list[int]:
        return [max(1, length >> level) for length in self.size]

    def channel(self, stored: float, number: int) -> Fraction:
        if not self.promotes:
            return Fraction(stored)
        greatest = {"B": 255, "H": 65535, "b": 127, "h": 32767}[LETTERS[self.format]]
        value = max(stored / greatest, -1.0)
        if self.srgb and number < 3:
            value = value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4
        return Fraction(struct.unpack("f", struct.pack("f", value))[0])

    def texel(self, level: int, layer: int, indexes: Sequence[int], wraps: bool) -> Texel:
        blank = [Fraction(value) for value in (0, 0, 0, 1)][self.channels :]
        position = layer
        for index, length, mode in reversed(list(zip(indexes, self.size_at(level), self.modes, strict=False))):
            if mode == BORDER and not 0 <= index < length:
                return [Fraction(value) for value in self.border[: self.channels]] + blank
            if wraps and mode in (WRAP, MIRROR):
                repeat, index = divmod(index, length)
                index = length - 1 - index if mode == MIRROR and repeat % 2 else index
            position = position * length + min(max(index, 0), length - 1)
        stored = self.levels[level][position * self.channels :][: self.channels]
        return [self.channel(value, number) for number, value in enumerate(stored)] + blank

    def places(self, level: int, point: Sequence[Fraction], offsets: Sequence[int]) -> list[Fraction]:
        scales = self.size_at(level) if self.normalized else [1, 1, 1]
        return [x * scale + offset for x, scale, offset in zip(point, scales, offsets, strict=False)]

    def in_level(
        self, level: int, layer: int, point: Sequence[Fraction], offsets: Sequence[int], reference: Fraction | None
    ) -> Texel:
        def read(indexes: Sequence[int]) -> Texel:
            texel = self.texel(level, layer, indexes, self.normalized)
            return texel if reference is None else [Fraction(reference <= texel[0])] * 4

        places = self.places(level, point, offsets)
        if not self.filters:
            return read([math.floor(x) for x in places])
        sides = [[(first, 1 - alpha), (first + 1, alpha)] for first, alpha in map(footprint, places)]
        corners = [(read([i for i, _ in c]), math.prod(w for _, w in c)) for c in itertools.product(*sides)]
        return [sum((texel[number] * weight for texel, weight in corners), Fraction(0)) for number in range(4)]

    def sample(
        self,
        detail: Fraction,
        layer: int,
        point: Sequence[Fraction],
        offsets: Sequence[int],
        reference: Fraction | None,
    ) -> Texel:
        detail = min(max(detail + self.bias, self.level_range[0]), self.level_range[1], Fraction(len(self.levels) - 1))
        if not self.filters_levels:
            return self.in_level(math.floor(detail + Fraction(1, 2)), layer, point, offsets, reference)
        fine, coarse = (self.in_level(n, layer, point, offsets, reference) for n in (int(detail), math.ceil(detail)))
        return [a + (b - a) * (detail % 1) for a, b in zip(fine, coarse, strict=True)]

    def gather(self, channel: int, layer: int, point: Sequence[Fraction], offsets: Sequence[int]) -> Texel:
        i, j = (footprint(x)[0] for x in self.places(0, point, offsets))
        corners = [(i, j + 1), (i + 1, j + 1), (i + 1, j), (i, j)]
        return [self.texel(0, layer, corner, self.normalized)[channel] for corner in corners]


def footprint(x: Fraction) -> tuple[int, Fraction]:
    """The first of two texels, and the weight of the second with 8 bits of fraction."""
    rounded = Fraction(math.floor((x - Fraction(1, 2)) * 256 + Fraction(1, 2)), 256)
    return math.floor(rounded), rounded % 1


def on_cube(x: Fraction, y: Fraction, z: Fraction) -> tuple[int, list[Fraction]]:
    """The guide's table "Cubemap Fetch"."""
    if abs(x) > abs(y) and abs(x) > abs(z):
        face, m, s, t = (0, x, -z, -y) if x >= 0 else (1, -x, z, -y)
    elif abs(y) > abs(x) and abs(y) > abs(z):
        face, m, s, t = (2, y, x, z) if y >= 0 else (3, -y, x, -z)
    else:
        face, m, s, t = (4, z, x, -y) if z >= 0 else (5, -z, -x, -y)
    return face, [(s / m + 1) / 2, (t / m + 1) / 2]
