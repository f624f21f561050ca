"""Runs one `mma` in each warp of a grid, with the fragments laid out as the PTX ISA describes them."""

import re
import struct
import subprocess
import tempfile
from dataclasses import dataclass

from arithmetic import width

Matrix = dict[tuple[int, int], int]


def launch(gpu: int, body: str, data: bytes, size: int, blocks: int = 1) -> bytes:
    """In the body, %in and %out point to the data and to a result of `size` bytes."""
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as module:
        module.write(f""".version 8.7
            .target sm_{gpu}
            .address_size 64
            .visible .entry k (.param .u64 in, .param .u64 out) {{
            .reg .b64 %in, %out, %x<40>; .reg .b32 %lane, %warp, %r<40>; .shared .align 16 .b8 tile[4096];
            ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; mov.u32 %lane, %laneid; mov.u32 %warp, %ctaid.x;
            {body} }}""")
        module.flush()
        command = ["nvptx-launch", f"--grid={blocks}", "--block=32", module.name, "k", "in:raw:-", f"out:raw:{size}"]
        return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


@dataclass
class Mma:
    gpu: int
    # Such as `m16n8k8.row.col.f32.f16.f16.f32`, perhaps after `sp.`.
    name: str
    selector: int = 0

    def __post_init__(self) -> None:
        self.m, self.n, self.k = map(int, re.findall(r"m(\d+)n(\d+)k(\d+)", self.name)[0])
        self.orders = re.findall("row|col", self.name)
        self.types = re.findall(r"\.(b?f\d+|tf32|e\dm\d|[sub]\d+)(?=\.|$)", self.name)
        self.is_sparse = self.name.startswith("sp")
        self.products = 4 if self.k == 4 and self.types[1] == "f16" else 1
        self.stored_k = self.k // 2 if self.is_sparse else self.k
        self.places = [
            [[self.position(role, lane, i) for i in range(self.elements(role))] for lane in range(32)]
            for role in range(4)
        ]

    def position(self, role: int, lane: int, i: int) -> tuple[int, int]:
        """Of a lane's `i`th element of d, a, b or c. Volta's four products lie one below the other."""
        group, member, run = lane >> 2, lane % 4, max(1, 32 // width(self.types[role]))
        if self.products == 4:
            high, product = 4 * (lane >= 16), lane % 16 // 4
            if role == 1:
                row, column = (member + high, i) if self.orders[0] == "row" else (i + high, member)
            elif role == 2:
                row, column = (member, i + high) if self.orders[1] == "row" else (i, member + high)
            elif self.types[role] == "f16":
                row, column = member + high, i
            else:
                row, column = (lane & 1) + (i & 2) + high, (i & 4) + (lane & 2) + (i & 1)
            return row + product * (4 if role == 2 else 8), column
        if role == 1:
            return group + 8 * (i // run % 2), (i // run // 2 * 4 + member) * run + i % run
        if role == 2:
            return (i // run * 4 + member) * run + i % run, group
        return group + 8 * (i >= 2), member * 2 + (i & 1)

    def elements(self, role: int) -> int:
        """Of each lane."""
        return [self.m * self.n, self.m * self.stored_k, self.k * self.n, self.m * self.n][role] * self.products // 32

    def pack(self, role: int, matrix: Matrix, lane: int) -> bytes:
        bits, places = width(self.types[role]), self.places[role][lane]
        whole = sum(matrix.get(place, 0) << bits * i for i, place in enumerate(places))
        return whole.to_bytes(bits * len(places) // 8, "little")

    def run(self, cases: list[tuple[Matrix, Matrix, Matrix, list[int]]]) -> list[Matrix]:
        """Each case is a, b, c and each lane's metadata."""
        size, prefix = (8, "%x") if self.types[0] == "f64" else (4, "%r")
        counts = [self.elements(role) * width(self.types[role]) // 8 // size for role in range(4)]
        d, a, b, c = ([f"{prefix}{sum(counts[:role]) + at}" for at in range(counts[role])] for role in range(4))
        lines = ["mad.lo.u32 %lane, %warp, 32, %lane", f"mad.wide.u32 %in, %lane, {size * (len(a + b + c) + 1)}, %in"]
        lines += [f"ld.b{8 * size} {each}, [%in+{size * at}]" for at, each in enumerate([*a, *b, *c, f"{prefix}39"])]
        operands = ", ".join(f"{{{', '.join(registers)}}}" for registers in (d, a, b, c))
        lines += [f"mma.sync.aligned.{self.name} {operands}{f', %r39, {self.selector}' * self.is_sparse}"]
        lines += [f"mad.wide.u32 %out, %lane, {size * len(d)}, %out"]
        lines += [f"st.b{8 * size} [%out+{size * at}], {each}" for at, each in enumerate(d)]
        data = b"".join(
            self.pack(1, a, lane) + self.pack(2, b, lane) + self.pack(3, c, lane) + words[lane].to_bytes(size, "little")
            for a, b, c, words in cases
            for lane in range(32)
        )
        output = launch(self.gpu, ";\n".join(lines) + ";", data, 32 * size * len(d) * len(cases), len(cases))
        places = [place for lane in self.places[0] for place in lane]
        code = {16: "H", 32: "I", 64: "Q"}[width(self.types[0])]
        return [
            dict(zip(places, values, strict=False)) for values in struct.iter_unpack(f"{len(places)}{code}", output)
        ]
