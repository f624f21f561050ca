"""What some of PTX's instructions compute, written from the ISA manual and not from the device.

A register's kind is its first letter: r has 32 bits, d has 64, h has 16, and p is a predicate.
"""

import math
import operator
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

BITS = {"r": 32, "d": 64, "h": 16, "p": 1}


class Operation(NamedTuple):
    name: str
    kinds: str  # The result's, and then those of the sources.
    compute: Callable[..., int]


def signed(value: int, bits: int) -> int:
    value &= (1 << bits) - 1
    return value - (value >> (bits - 1) << bits)


def quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def integer_operations(kind: str, sign: str) -> Iterator[Operation]:
    bits, ty = BITS[kind], f"{sign}{BITS[kind]}"

    def v(value: int) -> int:
        return signed(value, bits) if sign == "s" else value

    def relation(holds: Callable[[int, int], bool]) -> Callable[[int, int], int]:
        return lambda a, b: holds(v(a), v(b))

    two = kind * 3
    yield Operation(f"add.{ty}", two, operator.add)
    yield Operation(f"sub.{ty}", two, operator.sub)
    yield Operation(f"mul.lo.{ty}", two, operator.mul)
    yield Operation(f"mul.hi.{ty}", two, lambda a, b: v(a) * v(b) >> bits)
    yield Operation(f"mad.lo.{ty}", kind * 4, lambda a, b, c: a * b + c)
    yield Operation(f"div.{ty}", two, lambda a, b: quotient(v(a), v(b)) if b else -1)
    yield Operation(f"rem.{ty}", two, lambda a, b: v(a) - v(b) * quotient(v(a), v(b)) if b else -1)
    yield Operation(f"min.{ty}", two, lambda a, b: min(v(a), v(b)))
    yield Operation(f"max.{ty}", two, lambda a, b: max(v(a), v(b)))
    yield Operation(f"shr.{ty}", f"{kind}{kind}r", lambda a, n: v(a) >> min(n, 64))
    for name, holds in RELATIONS.items():
        yield Operation(f"setp.{name}.{ty}", f"p{kind}{kind}", relation(holds))
    for to in "rdh":
        yield Operation(f"cvt.{sign}{BITS[to]}.{ty}", to + kind, v)
    if wide := {"h": "r", "r": "d"}.get(kind):
        yield Operation(f"mul.wide.{ty}", wide + kind * 2, lambda a, b: v(a) * v(b))
        yield Operation(f"mad.wide.{ty}", wide + kind * 2 + wide, lambda a, b, c: v(a) * v(b) + c)
    if sign == "s":
        yield Operation(f"neg.{ty}", kind * 2, operator.neg)
        yield Operation(f"abs.{ty}", kind * 2, lambda a: abs(v(a)))


def bit_operations(kind: str) -> Iterator[Operation]:
    ty = "pred" if kind == "p" else f"b{BITS[kind]}"
    yield Operation(f"mov.{ty}", kind * 2, lambda a: a)
    yield Operation(f"not.{ty}", kind * 2, operator.invert)
    for name, compute in (("and", operator.and_), ("or", operator.or_), ("xor", operator.xor)):
        yield Operation(f"{name}.{ty}", kind * 3, compute)
    if kind != "p":
        yield Operation(f"cnot.{ty}", kind * 2, operator.not_)
        yield Operation(f"shl.{ty}", f"{kind}{kind}r", lambda a, n: a << min(n, 64))
        yield Operation(f"selp.{ty}", kind * 3 + "p", lambda a, b, p: a if p else b)
    if kind in "rd":
        yield Operation(f"popc.{ty}", "r" + kind, int.bit_count)
        yield Operation(f"clz.{ty}", "r" + kind, lambda a: BITS[kind] - a.bit_length())


def float_operations(kind: str) -> Iterator[Operation]:
    ty, code = ("f32", "<f") if kind == "r" else ("f64", "<d")

    def decode(bits: int) -> float:
        return float(struct.unpack(code, bits.to_bytes(BITS[kind] // 8, "little"))[0])

    def encode(value: float, *sources: int) -> int:
        if math.isnan(value):
            first = next((source for source in sources if math.isnan(decode(source))), 0xFFF << 52)
            return 0x7FFFFFFF if kind == "r" else first | 1 << 51
        try:
            return int.from_bytes(struct.pack(code, value), "little")
        except OverflowError:
            return encode(math.copysign(math.inf, value))

    def arithmetic(compute: Callable[..., float]) -> Callable[..., int]:
        return lambda *sources: encode(compute(*map(decode, sources)), *sources)

    def least(a: float, b: float) -> float:
        return a if math.isnan(b) else b if math.isnan(a) else min(a, b, key=lambda x: (x, math.copysign(1, x)))

    def to_integer(a: int) -> int:
        if math.isnan(decode(a)):
            return 0 if kind == "r" else 1 << 31
        return int(max(-(2**31), min(2**31 - 1, decode(a))))

    for name, compute in (("add.rn", operator.add), ("sub.rn", operator.sub), ("mul.rn", operator.mul), ("min", least)):
        yield Operation(f"{name}.{ty}", kind * 3, arithmetic(compute))
    yield Operation(f"neg.{ty}", kind * 2, arithmetic(operator.neg))
    yield Operation(f"setp.lt.{ty}", f"p{kind}{kind}", lambda a, b: decode(a) < decode(b))
    yield Operation(f"setp.leu.{ty}", f"p{kind}{kind}", lambda a, b: not decode(a) > decode(b))
    yield Operation(f"cvt.rn.{ty}.s32", kind + "r", lambda a: encode(float(signed(a, 32))))
    yield Operation(f"cvt.rzi.s32.{ty}", "r" + kind, to_integer)


INTEGERS = [each for kind in "rrrddh" for sign in "su" for each in integer_operations(kind, sign)]
BITWISE = [each for kind in "rrrddhpp" for each in bit_operations(kind)] + [
    Operation("shf.l.wrap.b32", "rrrr", lambda low, high, n: (high << 32 | low) << n % 32 >> 32),
    Operation("shf.r.wrap.b32", "rrrr", lambda low, high, n: (high << 32 | low) >> n % 32),
    Operation("brev.b32", "rr", lambda a: int(f"{a:032b}"[::-1], 2)),
]
FLOATS = [each for kind in "rd" for each in float_operations(kind)]
