"""Holds the CPU device to ptxas, both ways, on the forms of each instruction up to sm_89.

    forms.py VALIDATE PTXAS LAUNCH [SAMPLES]

A form is a mnemonic with operands that fit its types. The device must run each one that ptxas takes, and
refuse the others. LAUNCH is nvptx-launch, and SAMPLES is how many forms each line of instructions.txt gives.
It prints a line for each difference, and then the totals.
"""

import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from judge import UNDEFINED, ask_ptxas, ask_validator, output_of, write

TABLE = Path(__file__).parents[2] / "src/ptx/validate/instructions.txt"
NEWEST = "9.5:89"
# Each instruction first comes with one of these, or with the one before it.
OLDER = """6.0:70 6.1:70 6.3:70 6.3:72 6.3:75 6.4:70 6.4:75 6.5:75 7.0:75 7.0:80 7.1:75 7.1:80 7.8:80 8.0:80 8.3:89
    8.4:86 8.4:89 8.5:80 8.7:89 9.0:89""".split()
TYPE = re.compile(r"pred|[busf](?:2|4|8|16|32|64|128)(?:x2)?|bf16(?:x2)?|tf32|e\dm\dx2")
CALLER = """.visible .entry k { .param .b32 r; .param .u64 p; call (r), f, (p); }\0
.version 6.0
.target sm_70
.address_size 64
.visible .func nothing { ret; } .visible .func (.param .u32 r) function (.param .u64 p) { ret; }
"""
BITS = {"b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16, "f64": 64}
INPUTS = [*BITS, "tf32"]
SUMS = ["f16", "f32", "s32", "f64"]
WMMA_SHAPES = [(16, 16, 16), (8, 32, 16), (32, 8, 16), (16, 16, 8), (8, 8, 4), (8, 8, 32), (8, 8, 128)]
ORDERS = ["row.col", "row.row", "col.col", "col.row"]


def register(name: str) -> str:
    """One that holds a type."""
    if name == "pred":
        return "%pred"
    bits = 8 if name[0] == "e" else int(re.findall(r"\d+", name)[0])
    return f"%b{max(8, bits * (2 if name.endswith('x2') else 1))}"


def operand(pattern: str, words: list[str]) -> str:
    """What a pattern of instructions.txt stands for."""
    name = pattern.removesuffix("|p").strip("=&{}+*?_")
    fixed = {"[]": "[%u64]", "imm": "4", "label": "label", "any": "%b32"}
    if name in fixed or name[0].isdigit():
        return fixed.get(name, name.split("|")[-1])
    types = [word for word in words if TYPE.fullmatch(word)] + 3 * ["b32"]
    wide = re.sub(r"\d+", lambda bits: str(min(64, 2 * int(bits[0]))), types[0])
    single = register({"T": types[0], "U": types[1], "V": types[2], "W": wide}.get(name, name))
    lengths = [int(word[1]) for word in words if re.fullmatch(r"v\d", word)]
    return f"{{{','.join([single] * lengths[0])}}}" if lengths and "{" in pattern else single


def from_table(samples: int) -> Iterator[str]:
    """Forms that the table describes, and those one word away from them, of which most are invalid."""
    lines = [line for line in TABLE.read_text().splitlines() if line and line[0] != "#"]
    lists = dict(line.split(" = ") for line in lines if line[0] == "$")

    def words_of(choice: str) -> list[str]:
        words = [word.split("@")[0] for word in choice.strip("[]").split("|")]
        return [each for word in words for each in (words_of(lists[word]) if word[0] == "$" else [word])]

    described = [
        line.rsplit(":", 1) for line in lines if line[0] != "$" and not re.search(r"\.\.\.| \{\S+\} .*:", line)
    ]
    slots_of = [[item for item in head.split() if item[0] not in "@-^"] for head, _ in described]
    vocabulary: dict[str, set[str]] = {}
    for opcode, *slots in slots_of:
        usual = "u16 s32 b32 b64 f16 f32 f64 bf16 rn sat ftz".split()
        vocabulary.setdefault(opcode, set(usual)).update(word for slot in slots for word in words_of(slot))
    for (opcode, *slots), (head, patterns) in zip(slots_of, described, strict=False):
        chance = random.Random(head)
        for _ in range(samples):
            words = [chance.choice(words_of(slot)) for slot in slots if slot[0] != "[" or chance.random() < 0.5]
            at, other = chance.randint(0, len(words)), chance.choice(sorted(vocabulary[opcode]))
            wanted = [
                each for each in patterns.strip().split(", ") if each and (each[-1] != "?" or chance.random() < 0.5)
            ]
            before, after = words[:at], words[at + 1 :]
            for variant in (words, before + after, [*before, other, *after], [*before, other, *words[at:]]):
                if len({w for w in variant if not TYPE.fullmatch(w)}) == sum(
                    not TYPE.fullmatch(w) for w in variant
                ):
                    yield f"{'.'.join([opcode, *variant])} {', '.join(operand(each, variant) for each in wanted)}"


def fragment(elements: int, name: str) -> str:
    """The registers in which a warp holds so many elements."""
    width = 64 if name == "f64" else 32
    return f"{{{','.join([f'%b{width}'] * max(1, elements * BITS.get(name, 32) // 32 // width))}}}"


def products() -> Iterator[tuple[str, str, str, str, str, str]]:
    """Orders, the types of d, a, b and c, and modifiers. At most one of these is far from a valid form."""
    for a, b, d, c in product(INPUTS, INPUTS, SUMS, SUMS):
        is_usual = BITS.get(a) == BITS.get(b) and c == d
        if is_usual or a == b:
            yield "row.col", d, a, b, c, ".xor.popc" if a == "b1" else ""
        if a == b and c == d:
            yield from ((orders, d, a, b, c, "") for orders in ORDERS)
            yield from (("row.col", d, a, b, c, more) for more in (".satfinite", ".rz", ".and.popc", ".xor"))


def matrices() -> Iterator[str]:
    for orders, d, a, b, c, more in products():
        for m, k in product((8, 16), (4, 8, 16, 32, 64, 128, 256)):
            # Volta's instruction computes four products at once.
            copies = 4 if (m, k, a) == (8, 4, "f16") else 1
            sizes = [(m * 8, d), (m * k, a), (8 * k, b), (m * 8, c)]
            tail = f"sync.aligned.m{m}n8k{k}.{orders}.{d}.{a}.{b}.{c}{more}"
            yield f"mma.{tail} {', '.join(fragment(copies * size, name) for size, name in sizes)}"
            sizes[1] = (m * k // 2, a)
            for sparse, selector in [("sp", 0), ("sp::ordered_metadata", 0), ("sp", 1), ("sp", 3), ("sp", 4)]:
                if m == 16 and (selector == 0 or (a == b and c == d and orders == "row.col" and not more)):
                    yield f"mma.{sparse}.{tail} {', '.join(fragment(*each) for each in sizes)}, %b32, {selector}"
        for m, n, k in WMMA_SHAPES:
            sizes = [(m * n, d), (512 if a == "f16" else m * k, a), (512 if b == "f16" else n * k, b), (m * n, c)]
            types = f"{d}.{c}" if a == b == "f16" else f"{d}.{a}.{b}.{c}"
            operands = ", ".join(fragment(*each) for each in sizes)
            yield f"wmma.mma.sync.aligned.{orders}.m{m}n{n}k{k}.{types}{more} {operands}"
    for (m, n, k), name, role, order in product(WMMA_SHAPES, [*INPUTS, "f32", "s32"], "abcd", ("row", "col")):
        size = 512 if name == "f16" and role in "ab" else {"a": m * k, "b": n * k}.get(role, m * n)
        for more, stride in [(".aligned", ""), (".aligned.global", ", %b32"), (".aligned.shared", ", 32"), ("", "")]:
            tail = f"{role}.sync{more}.{order}.m{m}n{n}k{k}.{name}"
            yield f"wmma.load.{tail} {fragment(size, name)}, [%u64]{stride}"
            yield f"wmma.store.{tail} [%u64], {fragment(size, name)}{stride}"
    for count, turn, space, name in product(
        (1, 2, 3, 4), ("", ".trans"), ("", ".shared", ".shared::cta", ".global"), ("b16", "b8")
    ):
        tail, registers = f"sync.aligned.m8n8.x{count}{turn}{space}.{name}", fragment(32 * count, "f32")
        yield from (f"ldmatrix.{tail} {registers}, [%u64]", f"stmatrix.{tail} [%u64], {registers}")
        yield f"movmatrix.sync.aligned.m8n8{turn}{space}.{name} %b32, %b32"


def video() -> Iterator[str]:
    for name, types, more in product(
        "vadd vsub vabsdiff vmin vmax vshl vshr vmad vset".split(),
        ("u32.u32.u32", "s32.u32.s32", "u32.s32.u32", "s32.s32", "u16.u32.u32"),
        (
            "",
            ".sat",
            ".add",
            ".sat.min",
            ".clamp",
            ".wrap.max",
            ".po",
            ".po.sat.shr7",
            ".shr15",
            ".lt",
            ".hs",
            ".eq.add",
        ),
    ):
        for operands in ("%b32, %b32.b1, %b32.h1", "%b32, %b32, %b32, %b32", "%b32.b2, %b32, %b32.h0, %b32"):
            yield f"{name}.{types}{more} {operands}"
        yield f"{name}.{types}{more} %b32, -%b32.b3, %b32, %b32"
        yield f"{name}.{types}{more} %b32, %b32, %b32, -%b32"
        name = name.replace("vmad", "vavrg")
        yield f"{name}2.{types}{more} %b32.h1, %b32.h02, %b32.h33, %b32"
        yield f"{name}4.{types}{more} %b32.b310, %b32.b0167, %b32, %b32"
        yield f"{name}4.{types}{more} %b32, %b32, %b32"


def ask_device(path: str, dialect: str, lines: list[str]) -> dict[str, str]:
    """The lines that the validator refuses, or that cannot be decoded."""
    refused = ask_validator(path, dialect, lines)
    rest = [line for line in lines if line not in refused]
    while rest:
        # A call decodes the whole function, which returns at once.
        first = write(path, dialect, ["ret", *rest])
        with open(path, "a") as module:
            module.write(CALLER)
        log = output_of([sys.argv[3], "--device=cpu", path, "k"])
        if not log:
            break
        found = re.search(r"\.ptx\[1\]:(\d+): (.*)", log)
        assert found and int(found[1]) > first, log
        at = int(found[1]) - first - 1
        refused[rest[at]], rest = found[2], rest[at + 1 :]
    return refused


def main() -> None:
    samples = int(sys.argv[4]) if len(sys.argv) > 4 else 20
    seeds = Path(__file__).with_name("seeds.txt").read_text().splitlines()[1:]
    forms = dict.fromkeys([*seeds, *from_table(samples), *matrices(), *video()])
    lines = [line for line in forms if not UNDEFINED.search(line)]
    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for dialect in [NEWEST, *OLDER]:
            by_ptxas, by_us = (ask(f"{folder}/forms.ptx", dialect, lines) for ask in (ask_ptxas, ask_device))
            for line in lines:
                theirs, ours = by_ptxas.get(line), by_us.get(line)
                verdict = ["run", "wrongly refused", "wrongly run", "refused"][2 * bool(theirs) + bool(ours)]
                totals[verdict] += 1
                if bool(theirs) != bool(ours):
                    print(f"{verdict}\t{dialect}\t{line}\t{theirs or ours}")
            if dialect == NEWEST:
                # Older dialects get the forms that are valid here, and those that may have been withdrawn.
                lines = [line for line in lines if re.search("ISA|target|aligned|eprec", by_ptxas.get(line, "ISA"))]
    print(", ".join(f"{count} {verdict}" for verdict, count in sorted(totals.items())))


if __name__ == "__main__":
    main()
