"""Runs each shape and type of the matrix instructions on random matrices, and compares with a model.

It prints a line for each, which starts with `same` or `different`. The engine is the one of NVPTX_CPU_NATIVE or,
if there are arguments, each of them in turn.
"""

import os
import random
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction

from arithmetic import FLOATS, decode, encode, power, rounded, tensor_core, width
from warp import Matrix, Mma, launch

chance = random.Random(1)
DENSE = """70:m8n8k4.row.col.f32.f16.f16.f32 70:m8n8k4.col.row.f16.f16.f16.f16 70:m8n8k4.row.row.f32.f16.f16.f16
    75:m16n8k8.row.col.f16.f16.f16.f16 80:m16n8k16.row.col.f32.f16.f16.f32 90:m16n8k16.row.col.f32.f16.f16.f32
    90:m16n8k8.row.col.f32.bf16.bf16.f32 80:m16n8k16.row.col.f32.bf16.bf16.f32 80:m16n8k4.row.col.f32.tf32.tf32.f32
    80:m16n8k8.row.col.f32.tf32.tf32.f32 100:m16n8k8.row.col.f32.tf32.tf32.f32 89:m16n8k32.row.col.f32.e4m3.e5m2.f32
    89:m16n8k16.row.col.f16.e5m2.e4m3.f16 90:m16n8k32.row.col.f32.e4m3.e4m3.f32 80:m8n8k4.row.col.f64.f64.f64.f64
    80:m8n8k4.row.col.rm.f64.f64.f64.f64 90:m16n8k16.row.col.f64.f64.f64.f64 75:m8n8k16.row.col.s32.s8.u8.s32
    80:m16n8k16.row.col.satfinite.s32.u8.u8.s32 80:m16n8k32.row.col.s32.s8.s8.s32 75:m8n8k32.row.col.s32.u4.s4.s32
    80:m16n8k32.row.col.s32.s4.s4.s32 80:m16n8k64.row.col.satfinite.s32.s4.u4.s32
    75:m8n8k128.row.col.s32.b1.b1.s32.xor.popc 80:m16n8k128.row.col.s32.b1.b1.s32.and.popc
    80:m16n8k256.row.col.s32.b1.b1.s32.xor.popc""".split()
# With a selector.
SPARSE = """80:m16n8k16.row.col.f32.f16.f16.f32:3 80:m16n8k32.row.col.f16.f16.f16.f16:1
    90:m16n8k32.row.col.f32.bf16.bf16.f32:0 80:m16n8k8.row.col.f32.tf32.tf32.f32:2
    80:m16n8k16.row.col.f32.tf32.tf32.f32:1 89:m16n8k64.row.col.f32.e5m2.e4m3.f32:0 80:m16n8k32.row.col.s32.s8.u8.s32:1
    80:m16n8k64.row.col.s32.u8.s8.s32:0 80:m16n8k64.row.col.s32.s4.s4.s32:1
    80:m16n8k128.row.col.s32.u4.s4.s32:0""".split()
# The target, the shape, the orders of a, b, c and d, and the types of d, a and c.
WMMA = """70:16,16,16:row,col,row,col:f32,f16,f32 75:16,16,16:col,row,col,row:f16,f16,f16
    80:8,32,16:col,col,row,col:f16,f16,f32 80:32,8,16:row,row,col,row:f32,f16,f16
    80:8,32,16:row,row,col,row:f32,bf16,f32 80:32,8,16:col,col,row,col:f32,bf16,f32
    80:16,16,8:row,row,row,row:f32,tf32,f32 80:16,16,8:col,col,col,col:f32,tf32,f32 80:8,8,4:row,col,row,col:f64,f64,f64
    80:8,8,4:col,row,col,row:f64,f64,f64 72:16,16,16:row,col,row,row:s32,s8,s32 75:8,32,16:col,row,col,col:s32,u8,s32
    75:32,8,16:col,row,row,col:s32,s8,s32 75:8,8,32:row,col,col,row:s32,s4,s32
    75:8,8,128:row,col,row,col:s32,b1,s32""".split()


def element(name: str) -> int:
    """Floats are small, so no sum overflows. Some are zero or subnormal. Sums of integers are near overflow."""
    if name == "s32":
        return (chance.choice([0, 1 << 31]) + chance.randint(-300, 300)) % (1 << 32)
    if name not in FLOATS:
        return chance.getrandbits(width(name))
    exponent = chance.choice([-17, -9, -3, -1, 0, 0, 1, 2, 3]) - 60 * (chance.random() < 0.05)
    return encode(name, rounded(name, Fraction(chance.uniform(-2, 2)) * power(exponent), "rz")) | chance.getrandbits(
        FLOATS[name][2]
    )


def matrix(name: str, rows: int, columns: int) -> Matrix:
    return {(row, column): element(name) for row in range(rows) for column in range(columns)}


def dot(gpu: int, name: str, types: list[str], pairs: list[tuple[Fraction, Fraction]], c: int) -> Fraction:
    total = decode(types[3], c)
    if types[0] == "f64":
        for x, y in pairs:
            total = rounded("f64", total + x * y, "rm" if ".rm" in name else "rn")
        return total
    if types[0] != "s32":
        return tensor_core(gpu, types, pairs, total)
    total += sum(x != y if ".xor" in name else x * y for x, y in pairs)
    total = min(max(total, -power(31)), power(31) - 1) if "satfinite" in name else total
    return decode("s32", encode("s32", total))


def sparsity(mma: Mma) -> tuple[list[int], dict[tuple[int, int], int]]:
    """Each lane's metadata, and the column that each stored element of a is in."""
    words, bits = [chance.getrandbits(32) for _ in range(32)], width(mma.types[1])
    columns: dict[tuple[int, int], int] = {}
    # Four bits describe a chunk, of which half is stored.
    chunk = {32: 2, 4: 8}.get(bits, 4)
    for row, index in ((row, index) for row in range(16) for index in range(mma.k // chunk)):
        first, second = chance.choice([(0, 1), (2, 3)]) if bits == 32 else sorted(chance.sample(range(4), 2))
        kept = (
            [first // 2]
            if bits == 32
            else [each * chunk // 4 + i for each in (first, second) for i in range(chunk // 4)]
        )
        columns |= {(row, index * chunk // 2 + at): index * chunk + column for at, column in enumerate(kept)}
        if bits >= 16:
            lane, shift = mma.selector * (mma.k // chunk // 4) + index // 4, row // 8 * 16 + index % 4 * 4
        else:
            lane, shift = 2 * mma.selector + index // 8 * 2 + row // 8, index % 8 * 4
        lane += row % 8 * 4
        words[lane] = words[lane] & ~(15 << shift) | (first | second << 2) << shift
    return words, columns


Check = Callable[[], bool]


def of_mma(mma: Mma) -> Check:
    _, of_a, of_b, of_c = mma.types
    a, c = matrix(of_a, mma.m * mma.products, mma.stored_k), matrix(of_c, mma.m * mma.products, mma.n)
    b = matrix(of_b, mma.k * mma.products, mma.n)
    words, columns = sparsity(mma) if mma.is_sparse else ([0] * 32, {at: at[0] // mma.m * mma.k + at[1] for at in a})
    x, y = ({at: decode(name, bits) for at, bits in each.items()} for name, each in ((of_a, a), (of_b, b)))
    expected = {
        (m, n): dot(
            mma.gpu, mma.name, mma.types, [(x[m, k], y[columns[m, k], n]) for k in range(mma.stored_k)], c[m, n]
        )
        for m, n in c
    }
    return lambda: {at: decode(mma.types[0], d) for at, d in mma.run([(a, b, c, words)])[0].items()} == expected


def of_wmma(line: str) -> Check:
    (target,), shape, orders, (of_d, of_a, of_c) = (part.split(",") for part in line.split(":"))
    (m, n, k), types, tile = map(int, shape), [of_a, of_a, of_c, of_d], "m{}n{}k{}".format(*shape)
    sizes = [(m, k), (k, n), (m, n), (m, n)]
    matrices = [matrix(name, *size) for name, size in zip(types, sizes[:3], strict=False)]
    lines, data, registers = [], b"", list[str]()

    def bit(role: int, row: int, column: int) -> int:
        """Each line takes 256 bytes."""
        return (
            2048 * row + column * width(types[role])
            if orders[role] == "row"
            else 2048 * column + row * width(types[role])
        )

    for role, (name, (rows, columns)) in enumerate(zip(types, sizes, strict=False)):
        count = 8 if name == "f16" and role < 2 else rows * columns * min(32, width(name)) // 1024
        prefix = "%x" if name == "f64" else "%r"
        registers.append(f"{{{', '.join(f'{prefix}{8 * role + at}' for at in range(count))}}}")
        tail, stride = f"{'abcd'[role]}.sync.aligned.{orders[role]}.{tile}.{name}", 2048 // width(name)
        if role < 3:
            lines.append(f"wmma.load.{tail} {registers[role]}, [%in+{len(data)}], {stride};")
            data += sum(bits << bit(role, *at) for at, bits in matrices[role].items()).to_bytes(8192, "little")
    named = f"{of_d}.{of_c}" if of_a == "f16" else f"{of_d}.{of_a}.{of_a}.{of_c}"
    name = f"wmma.mma{'.xor.popc' * (of_a == 'b1')}.sync.aligned.{orders[0]}.{orders[1]}.{tile}.{named}"
    lines += [
        f"{name} {', '.join([registers[3], *registers[:3]])};",
        f"wmma.store.{tail} [%out], {registers[3]}, {stride};",
    ]
    x, y = ({at: decode(of_a, bits) for at, bits in each.items()} for each in matrices[:2])
    expected = {
        at: dot(int(target), name, [of_d, *types[:3]], [(x[at[0], i], y[i, at[1]]) for i in range(k)], c)
        for at, c in matrices[2].items()
    }

    def check() -> bool:
        output = int.from_bytes(launch(int(target), "\n".join(lines), data, 8192), "little")
        return {at: decode(of_d, output >> bit(3, *at) & (1 << width(of_d)) - 1) for at in expected} == expected

    return check


def of_rows(instruction: str, count: int, transposes: bool) -> Check:
    """Lane `n` names the row at byte `32 * n` of shared memory, whose elements are 16 * n and up."""
    name = f"sync.aligned.m8n8.x{count}{'.trans' * transposes}.shared.b16"
    group = f"{{{', '.join(f'%r{at}' for at in range(count))}}}"
    rows = [
        8 * at + (2 * (lane % 4) + i if transposes else lane // 4)
        for lane in range(32)
        for at in range(4)
        for i in (0, 1)
    ]
    columns = [lane // 4 if transposes else 2 * (lane % 4) + i for lane in range(32) for _ in range(4) for i in (0, 1)]
    held = [16 * row + column if row < 8 * count else 0 for row, column in zip(rows, columns, strict=False)]
    stored = [16 * (at // 8) + at % 8 if at < 64 * count else 0 for at in range(256)]
    given, expected = (stored, held) if instruction == "ldmatrix" else (held, stored)
    four, zeros = "{%r0, %r1, %r2, %r3}", "mov.v4.b32 {%r0, %r1, %r2, %r3}, {0, 0, 0, 0};"
    body = f"""mad.wide.u32 %in, %lane, 16, %in; mad.wide.u32 %out, %lane, 16, %out;
        mov.u32 %r9, tile; mad.lo.u32 %r9, %lane, 32, %r9; ld.v4.b32 {four}, [%in];"""
    if instruction == "ldmatrix":
        body += f"st.shared.v4.b32 [%r9], {four}; {zeros} bar.sync 0; ldmatrix.{name} {group}, [%r9];"
    else:
        body += (
            f"st.shared.v4.b32 [%r9], {{0, 0, 0, 0}}; stmatrix.{name} [%r9], {group}; ld.shared.v4.b32 {four}, [%r9];"
        )
    return lambda: launch(90, f"{body} st.v4.b32 [%out], {four};", halves(given), 512) == halves(expected)


def halves(values: list[int]) -> bytes:
    return b"".join(value.to_bytes(2, "little") for value in values)


def checks() -> Iterator[tuple[str, Check]]:
    for line in DENSE:
        yield line, of_mma(Mma(int(line.split(":")[0]), line.split(":")[1]))
    for line in SPARSE:
        gpu, name, selector = line.split(":")
        yield f"sparse {line}", of_mma(Mma(int(gpu), f"sp::ordered_metadata.{name}", int(selector)))
    yield from ((f"wmma {line}", of_wmma(line)) for line in WMMA)
    for name, count, transposes in [
        ("ld", 1, False),
        ("ld", 2, True),
        ("ld", 4, False),
        ("st", 2, False),
        ("st", 4, True),
    ]:
        yield f"{name}matrix {count} {transposes}", of_rows(f"{name}matrix", count, transposes)
    body = """mad.wide.u32 %in, %lane, 4, %in; mad.wide.u32 %out, %lane, 4, %out; ld.b32 %r0, [%in];
        movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r0; st.b32 [%out], %r0;"""
    yield (
        "movmatrix",
        lambda: launch(75, body, halves([*range(64)]), 128) == halves([i % 8 * 8 + i // 8 for i in range(64)]),
    )


for title, check in checks():
    for engine in sys.argv[1:] or [os.environ.get("NVPTX_CPU_NATIVE", "hot")]:
        os.environ["NVPTX_CPU_NATIVE"] = engine
        print("same" if check() else "different", title, engine, flush=True)
