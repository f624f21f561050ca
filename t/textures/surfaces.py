"""Holds random forms of suld, sust and sured to a model of bytes. The arguments are the first and last seed."""

import itertools
import operator
import random
import struct
import sys
from collections.abc import Callable

import driver
from driver import LAYERED, SURFACE, THREADS, make, vector
from model import LETTERS

GEOMETRIES = ["1d", "2d", "3d", "a1d", "a2d"]
REDUCTIONS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
}
REDUCED_TYPES = ["add.u32", "add.s32", "add.u64", "and.b32", "or.b32"] + [
    f"{name}.{ty}" for name in ("min", "max") for ty in ("u32", "s32", "u64", "s64")
]


def formatted(letter: str, word: int) -> bytes:
    """A channel as sust.p stores it."""
    if letter in "ef":
        return struct.pack(letter, *struct.unpack("f", struct.pack("I", word)))
    bits = 8 * struct.calcsize(letter)
    if letter.isupper():
        return struct.pack(letter, min(word, 2**bits - 1))
    return struct.pack(letter, min(max(word - (word >> 31 << 32), -(2 ** (bits - 1))), 2 ** (bits - 1) - 1))


def check(seed: int) -> bool:
    dice = random.Random(seed)
    name = ["suld.b", "sust.b", "sust.p", "sured.b", "sured.p"][seed % 5]
    geometry = dice.choice(GEOMETRIES[:3] if "sured" in name else GEOMETRIES)
    axes, is_layered, bounds = int(geometry[-2]), geometry[0] == "a", dice.choice(["trap", "clamp", "zero"])
    format, channels = (dice.choice([0x03, 0x0A]), 1) if name == "sured.p" else (dice.choice(list(LETTERS)), 0)
    channels, letter = channels or dice.choice([1, 2, 4]), LETTERS[format]
    texel = channels * struct.calcsize(letter)
    row, height, depth = 16 * dice.randint(1, 4), dice.randint(1, 4) if axes > 1 else 0, 3 * (axes > 2 or is_layered)
    described = driver.description([row // texel, height, depth], format, channels, SURFACE | LAYERED * is_layered)
    array, height, depth = make("cuArray3DCreate_v2", described), height or 1, depth or 1
    memory = bytearray(driver.copy(array, dice.randbytes(row * height * depth), height, depth, True))

    width, count = dice.choice([(w, n) for w in (1, 2, 4, 8) for n in (1, 2, 4) if w * n <= 16])
    suffix, reduction = f"b{8 * width}", ""
    if name == "sust.p":
        width, count, suffix = 4, channels, "b32"
    elif name == "sured.p":
        width, count, suffix, reduction = 4, 1, "b32", dice.choice(list(REDUCTIONS))
    elif name == "sured.b":
        reduction, suffix = dice.choice(REDUCED_TYPES).split(".")
        width, count = int(suffix[1:]) // 8, 1
    size = texel if name.endswith(".p") else width * count
    data = vector([f"%{'h' if width < 4 else 'd' if width == 4 else 'w'}{n}" for n in range(count)])
    place = f"[%t, {vector(['%r3'] * is_layered + ['%r0', '%r1', '%r2'][:axes])}]"
    operands = f"{data}, {place}" if name == "suld.b" else f"{place}, {data.strip('{}') if reduction else data}"
    parts = [name, reduction, geometry, f"v{count}" * (count > 1), suffix, bounds]
    is_guarded = dice.random() < 0.5
    code = "".join(f"mov.b32 %d{n}, %r{4 + n}; cvt.u16.u32 %h{n}, %d{n};" for n in range(4))
    code += "mov.b64 %w0, {%d0, %d1}; mov.b64 %w1, {%d2, %d3}; setp.ne.u32 %p, %r8, 0;"
    code += f"{'@%p ' * is_guarded}{'.'.join(filter(None, parts))} {operands};"
    if width == 8:
        code += "mov.b64 {%d0, %d1}, %w0; mov.b64 {%d2, %d3}, %w1;"
    elif width < 4:
        code += "".join(f"cvt.u32.u16 %d{n}, %h{n};" for n in range(count))

    limits, margin = [row // size, height, depth], int(bounds != "trap")
    ranges = [range(-margin, limit + margin) for limit in limits]
    ranges[1:] = [ranges[1] if axes > 1 else range(1), range(depth + margin) if is_layered else ranges[2]]
    places = list(itertools.product(*ranges[:2], ranges[2] if depth > 1 else [0]))
    dice.shuffle(places)
    records, loaded, stored = [], [], set()
    for x, y, z in places[:THREADS]:
        nearest = [min(max(index, 0), limit - 1) for index, limit in zip((x, y, z), limits, strict=True)]
        at, passes = (nearest[2] * height + nearest[1]) * row + nearest[0] * size, dice.random() < 0.7
        if name.startswith("sust") and at in stored:
            continue
        stored.add(at)
        words = [dice.getrandbits(dice.choice([6, 14, 32])) for _ in range(4)]
        if name == "sust.p" and letter in "ef":
            words = list(struct.unpack("4I", struct.pack("4f", *(dice.uniform(-99, 99) for _ in range(4)))))
        records.append([x if name.endswith(".p") else x * size, y, z, z, *words, passes])
        value = b"".join(word.to_bytes(4, "little")[:width] for word in words)[:size]
        runs = passes or not is_guarded
        is_made = runs and (bounds == "clamp" or nearest == [x, y, z])
        if name == "suld.b":
            loaded.append(bytes(memory[at : at + size]) if is_made else bytes(size) if runs else value)
        elif is_made and reduction:
            is_signed = suffix[0] == "s" or (name == "sured.p" and letter == "i")
            old, operand = (int.from_bytes(x, "little", signed=is_signed) for x in (memory[at : at + size], value))
            memory[at : at + size] = (REDUCTIONS[reduction](old, operand) % 256**size).to_bytes(size, "little")
        elif is_made and name == "sust.p":
            memory[at : at + size] = b"".join(formatted(letter, word) for word in words[:channels])
        elif is_made:
            memory[at : at + size] = value

    results = driver.run(code, make("cuSurfObjectCreate", driver.resource(0, array)), records)
    got = [b"".join(word.to_bytes(4, "little")[:width] for word in result)[:size] for result in results]
    is_right = got[: len(loaded)] == loaded and driver.copy(array, bytes(len(memory)), height, depth, False) == memory
    if not is_right:
        print(f"seed {seed}: {code}")
    return is_right


driver.start()
print(sum(map(check, range(int(sys.argv[1]), int(sys.argv[2]) + 1))), "right")
