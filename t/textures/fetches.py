"""Holds random forms of tex and tld4, on random textures, to the model. The arguments are the first and last seed."""

import math
import random
import struct
import sys
from fractions import Fraction

import driver
from driver import CUBE, LAYERED, THREADS, make, vector
from model import LETTERS, Texture, on_cube

# The axes, and the flags of the array.
GEOMETRIES = {
    "1d": (1, 0),
    "2d": (2, 0),
    "3d": (3, 0),
    "a1d": (1, LAYERED),
    "a2d": (2, LAYERED),
    "cube": (2, CUBE),
    "acube": (2, CUBE | LAYERED),
}


def bits(number: float | Fraction) -> int:
    return int(struct.unpack("I", struct.pack("f", number))[0])


def random_texture(dice: random.Random, axes: int, flags: int, is_mipmapped: bool) -> Texture:
    format, channels = dice.choice(list(LETTERS)), dice.choice([1, 2, 4])
    letter, size = LETTERS[format], [dice.randint(1, 9) for _ in range(axes)]
    size = [size[0]] * 2 if flags & CUBE else size
    layers = (dice.randint(1, 3) if flags & LAYERED else 1) * (6 if flags & CUBE else 1)
    promotes = letter in "BHbh" and dice.random() < 0.7
    floats = promotes or letter in "ef"
    texture = Texture(
        format, channels, size, layers, [],
        modes=[dice.randrange(4) for _ in range(3)],
        normalized=bool(is_mipmapped or flags & CUBE or dice.random() < 0.5),
        filters=floats and dice.random() < 0.7,
        promotes=promotes,
        srgb=promotes and letter == "B" and dice.random() < 0.5,
        filters_levels=floats and dice.random() < 0.5,
        bias=Fraction(dice.randint(-4, 4), 8),
        level_range=(Fraction(dice.choice([0, 0, 1]), 4), Fraction(dice.choice([5, 40, 40]), 4)),
        border=[dice.randrange(2) for _ in range(4)],
    )  # fmt: skip
    for level in range(max(size).bit_length() if is_mipmapped else 1):
        count = math.prod(texture.size_at(level)) * layers * channels
        numbers = struct.unpack(f"{count}{letter}", dice.randbytes(count * struct.calcsize(letter)))
        texture.levels.append([dice.randint(-999, 999) / 8 for _ in numbers] if letter in "ef" else list(numbers))
    return texture


def create(dice: random.Random, texture: Texture, flags: int, is_mipmapped: bool) -> int:
    extent = [*texture.size, 0, 0][:3]
    extent[2] = texture.layers if flags else extent[2]
    described = driver.description(extent, texture.format, texture.channels, flags)
    packed = [struct.pack(f"{len(level)}{LETTERS[texture.format]}", *level) for level in texture.levels]
    if is_mipmapped:
        start = make("cuMipmappedArrayCreate", described, 99)
        arrays = [make("cuMipmappedArrayGetLevel", start, level) for level in range(len(packed))]
    else:
        arrays = [start := make("cuArray3DCreate_v2", described)]
    for level, (array, data) in enumerate(zip(arrays, packed, strict=True)):
        _, height, depth = [*texture.size_at(level), 1, 1][:3]
        driver.copy(array, data, height, depth * texture.layers, True)
    resource = driver.resource(int(is_mipmapped), start)
    if len(texture.size) == 2 and not flags and not is_mipmapped and dice.random() < 0.5:
        row, pitch = len(packed[0]) // texture.size[1], 160
        rows = b"".join(packed[0][at : at + row].ljust(pitch, b"\x55") for at in range(0, len(packed[0]), row))
        resource = driver.resource(3, driver.upload(rows), texture.format, texture.channels, *texture.size, pitch)
    options = (not texture.promotes) | texture.normalized << 1 | texture.srgb << 4
    border = [bits(value) if texture.gives_floats else value for value in texture.border]
    fields = [*texture.modes, texture.filters, options, 1, texture.filters_levels, texture.bias, *texture.level_range]
    return make("cuTexObjectCreate", resource, struct.pack("7I3f4I48x", *fields, *border), 0)


def check(seed: int) -> bool:
    dice = random.Random(seed)
    geometry, (axes, flags) = list(GEOMETRIES.items())[seed % len(GEOMETRIES)]
    is_cube, is_mipmapped = bool(flags & CUBE), dice.random() < 0.5
    texture = random_texture(dice, axes, flags, is_mipmapped)
    ways = ["", ".base", ".level", ".level"] + ["gather"] * (axes == 2) + [".grad", "integers"] * (not is_cube)
    way, channel = dice.choice(ways), dice.randrange(4)
    has_offsets = not is_cube and dice.random() < 0.3
    compares = texture.gives_floats and axes < 3 and way in ("", ".level") and dice.random() < 0.2
    half = dice.choice(["", "", "", "f16", "f16x2"]) if texture.gives_floats and way != "gather" else ""
    kind = half or ("f32" if texture.gives_floats else "s32" if LETTERS[texture.format].islower() else "u32")

    def registers(first: int, count: int) -> list[str]:
        return [f"%r{first + n}" for n in range(count)]

    place = vector(registers(0, bool(flags & LAYERED)) + registers(1, axes + is_cube))
    name = {"gather": f"tld4.{'rgba'[channel]}", "integers": "tex.level"}.get(way, f"tex{way}")
    name += f".{geometry}.{'v2' if half == 'f16x2' else 'v4'}.{kind}.{'s32' if way == 'integers' else 'f32'}"
    operands = [{"f16": "{%h0, %h1, %h2, %h3}", "f16x2": "{%d0, %d1}"}.get(half, "{%d0, %d1, %d2, %d3}|%p")]
    operands += [f"[%t, {place}]"] + ["%r4"] * (way in (".level", "integers"))
    operands += [vector(registers(4, axes)), vector(registers(7, axes))] * (way == ".grad")
    offsets = [dice.randint(-8, 7) if has_offsets else 0 for _ in range(axes)]
    operands += [vector([str(offset) for offset in offsets])] * has_offsets + ["%f"] * compares
    code = f".reg .f32 %f; mov.b32 %f, %r10; {name} {', '.join(operands)};"
    code += {"": "@!%p trap;", "f16": "mov.b32 %d0, {%h0, %h1}; mov.b32 %d1, {%h2, %h3};"}.get(half, "")

    records, expected = [], []
    for _ in range(THREADS):
        asked_layer, reference = dice.randrange(4), Fraction(dice.randint(-8, 8), 8)
        layer = min(asked_layer, texture.layers // (6 if is_cube else 1) - 1)
        point = [Fraction(dice.randint(-4096, 6144), 2048 if texture.normalized else 512) for _ in range(axes)]
        words, detail, steps = [bits(x) for x in point], Fraction(0), [0] * 6
        if is_cube:
            lengths = dice.sample([128, *dice.sample(range(128), 2)], 3)
            direction = [Fraction(length * dice.choice([-1, 1]), 64) for length in lengths]
            face, point = on_cube(*direction)
            words, layer = [bits(x) for x in direction], 6 * layer + face
        if way == ".level":
            steps[0] = bits(detail := Fraction(dice.randint(-16, 64), 16))
        elif way == ".grad":
            # The longer gradient lies along one axis, where it spans 2 ** detail texels.
            axis, detail = dice.randrange(axes), Fraction(dice.randint(-2, 8), 2)
            steps[3 * dice.randrange(2) + axis] = bits(-(2 ** float(detail)) / texture.size[axis])
        if way == "integers":
            words, steps[0] = [dice.randint(-2, 10) for _ in range(axes)], dice.randrange(len(texture.levels))
            indexes = [index + offset for index, offset in zip(words, offsets, strict=True)]
            expected.append(texture.texel(steps[0], layer, indexes, False))
        elif way == "gather":
            expected.append(texture.gather(channel, layer, point, offsets))
        else:
            expected.append(texture.sample(detail, layer, point, offsets, reference if compares else None))
        records.append([asked_layer, *[*words, 0, 0][:3], *steps, bits(reference)])

    results = driver.run(code, create(dice, texture, flags, is_mipmapped), records)
    layout = "4e8x" if half else {"f32": "4f", "s32": "4i", "u32": "4I"}[kind]
    # Each of two levels is rounded before they are blended.
    slack = 2**-17 if texture.filters_levels and is_mipmapped and not texture.promotes else 2**-24
    for record, result, texel in zip(records, results, expected, strict=True):
        got = struct.unpack(layout, struct.pack("4I", *result))
        margins = [(abs(x) / (1024 if half else 2**23) + slack) * texture.gives_floats for x in texel]
        if any(abs(a - b) > margin for a, b, margin in zip(got, texel, margins, strict=True)):
            print(f"seed {seed}: {code} of {record} gives {got}, not {[float(x) for x in texel]}")
            return False
    return True


driver.start()
print(sum(map(check, range(int(sys.argv[1]), int(sys.argv[2]) + 1))), "right")
