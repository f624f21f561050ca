"""Number formats, and a model of a tensor core's dot product in exact fractions."""

import math
import struct
from fractions import Fraction

# The bits of the exponent and of the fraction, and the low bits that are ignored.
FLOATS = {
    "f16": (5, 10, 0),
    "bf16": (8, 7, 0),
    "tf32": (8, 10, 13),
    "f32": (8, 23, 0),
    "f64": (11, 52, 0),
    "e4m3": (4, 3, 0),
    "e5m2": (5, 2, 0),
}


def width(name: str) -> int:
    return 1 + sum(FLOATS[name]) if name in FLOATS else int(name[1:])


def least_exponent(name: str) -> int:
    return 2 - (1 << FLOATS[name][0] - 1)


def decode(name: str, bits: int) -> Fraction:
    """Of a finite number."""
    if name not in FLOATS:
        return Fraction(bits - (bits >> width(name) - 1 << width(name)) * (name[0] == "s"))
    exponent_bits, fraction_bits, ignored = FLOATS[name]
    field, fraction = divmod(bits >> ignored & (1 << exponent_bits + fraction_bits) - 1, 1 << fraction_bits)
    magnitude = (min(field, 1) + Fraction(fraction, 1 << fraction_bits)) * power(
        max(field - 1, 0) + least_exponent(name)
    )
    return -magnitude if bits >> width(name) - 1 else magnitude


def power(exponent: int) -> Fraction:
    return Fraction(2) ** exponent


def exponent_of(name: str, value: Fraction) -> int:
    above = abs(value.numerator).bit_length() - value.denominator.bit_length()
    return max(above - (abs(value) < power(above)), least_exponent(name)) if value else least_exponent(name)


def rounded(name: str, value: Fraction, mode: str, fraction_bits: int | None = None) -> Fraction:
    unit = power(exponent_of(name, value) - (fraction_bits or FLOATS[name][1]))
    units = value / unit
    return {"rn": round(units), "rz": math.trunc(units), "rm": math.floor(units), "rp": math.ceil(units)}[mode] * unit


def encode(name: str, value: Fraction) -> int:
    """Of a number that the format has."""
    if name not in FLOATS:
        return int(value) % (1 << width(name))
    _, fraction_bits, ignored = FLOATS[name]
    exponent = exponent_of(name, value)
    magnitude = (exponent - least_exponent(name) << fraction_bits) + int(abs(value) / power(exponent - fraction_bits))
    return (value < 0) << width(name) - 1 | magnitude << ignored


def from_f32(name: str, bits: int) -> int:
    """The same number, with the sign of a zero."""
    if name in ("f32", "tf32", "bf16"):
        return bits >> 32 - width(name)
    (value,) = struct.unpack("f", struct.pack("I", bits))
    if name == "f16":
        return int.from_bytes(struct.pack("<e", value), "little")
    magnitude = abs(Fraction(value))
    return bits >> 31 << width(name) - 1 | encode(name, rounded(name, magnitude, "rn"))


def tensor_core(gpu: int, types: list[str], pairs: list[tuple[Fraction, Fraction]], total: Fraction) -> Fraction:
    """The types are those of d, a, b and c."""
    d, a, b, c = types
    is_short = width(a) == 8 and gpu < 90
    group, kept = (4, 23) if gpu < 75 else (16, 13) if is_short else (8, 24) if gpu < 90 else (16, 25)
    group //= 2 if a == "tf32" else 1
    held = "f16" if c == d == "f16" else "f32"
    for start in range(0, len(pairs), group):
        terms = [(x * y, exponent_of(a, x) + exponent_of(b, y)) for x, y in pairs[start : start + group]]
        terms = [term for term in [*terms, (total, exponent_of(held, total))] if term[0]]
        unit = power(max((exponent for _, exponent in terms), default=0) - kept)
        total = sum(math.trunc(value / unit) for value, _ in terms) * unit
        total = rounded(held, total, "rn") if held == "f16" else rounded(held, total, "rz", 13 if is_short else 23)
    return rounded(d, total, "rn")
