"""Judges the validator against ptxas, on mutations of the instructions in seeds.txt.

    judge.py VALIDATE PTXAS [EVERY]

VALIDATE is the example of that name in src/ptx. With EVERY, only one mutant in so many is tried.
Each mutant is a line of one large function, so that one run of ptxas judges thousands.
It prints a line for each difference, and then the totals.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

TYPES = "pred b8 b16 b32 b64 b128 u8 u16 u32 u64 s16 s32 s64 f16 f16x2 f32 f64".split()
PRELUDE = """.version {version}
.target {target}
.address_size 64
.global .align 16 .b8 global[64]; .shared .align 16 .b8 shared[64]; .const .align 16 .b8 constant[64];
.extern .func nothing; .extern .func (.param .u32 r) function (.param .u64 p);
.visible .func (.param .b32 result) f (.param .u64 parameter) {{
{registers} .reg .v2 .u32 %v2; .reg .v4 .f32 %v4; .local .align 16 .b8 local[64]; .param .u32 word; .param .u64 long;
label: prototype: .callprototype (.param .u32 _) _ (.param .u64 _); {targets}
"""
OPERANDS = [f"%{name}" for name in TYPES] + (
    "1 -1 1.5 0f3F800000 0d3FF0000000000000 WARP_SZ _ !%pred !%u32 %u32+4 %u64+4 %f32+4 %tid.x %tid %laneid %clock64 "
    "%v2 %v2.x %v4 %v4.w %u32|%pred %pred|%pred _|%pred %pred|_ global global+4 global[1] shared local constant "
    "parameter word long function label %absent [%u64] [%u32] [%u16] [%s64+-8] [%f64] [%b64] [16] [global] [shared] "
    "[local] [constant] [parameter] [result] [word] [function] [%clock64] {%u32} {%f32} {%u64} {%u32,%u32} "
    "{%f32,%f32} {%u32,%f32} {%u16,%u32} {%u16,%u16} {%f16,%f16} {%u64,%u64} {%u32,1} {1,1} {1.5,1.5} {%u32,_} "
    "{%tid.x,%tid.y} {%u8,%u8,%u8,%u8} {%u32,%u32,%u32,%u32} {%u32,%u32,%u32} () (%u32) (%f64) (1) (%u32,%u32)"
).split()
# In these, every mutant is tried. In the others, one instruction for each valid mnemonic is.
THOROUGH = ["9.0:100a", "9.5:90a"]
DIALECTS = """3.1:30 3.1:35 3.2:35 4.0:32 4.0:50 4.1:52 4.2:53 4.3:53 5.0:60 5.0:61 6.0:30 6.0:70 6.1:72 6.2:72 6.3:75
    6.4:61 6.4:75 6.5:75 7.0:80 7.1:86 7.2:86 7.3:86 7.4:86 7.5:86 7.6:86 7.7:86 7.8:89 7.8:90 8.0:90a 8.1:90a 8.2:90a
    8.3:90a 8.5:90a 8.6:100a 8.7:100a 8.8:100f 9.1:100a 9.5:30 9.5:35 9.5:50 9.5:52 9.5:53 9.5:60 9.5:61 9.5:70 9.5:72
    9.5:75 9.5:80 9.5:86 9.5:89 9.5:90 9.5:100 9.5:120 9.5:107a""".split()
BATCH = 5000
UNDEFINED = re.compile("|".join(re.findall(r"(?m)^[^#\n].*", Path(__file__).with_name("undefined.txt").read_text())))
VERDICTS = ["taken by both", "wrongly refused", "missed", "refused by both"]


def split(seed: str) -> tuple[str, list[str], list[str]]:
    """The guard, the words of the mnemonic, and the operands."""
    found = re.fullmatch(r"(@\S+ )?(\S+) ?(.*)", seed)
    assert found
    return found[1] or "", found[2].split("."), re.findall(r"(?:\{.*?\}|\[.*?\]|[^, ])+", found[3])


def mutants(seed: str, vocabulary: list[str]) -> Iterator[str]:
    guard, words, operands = split(seed)

    def line(words: list[str], operands: list[str]) -> str:
        return f"{guard}{'.'.join(words)} {', '.join(operands)}"

    for at in range(1, len(words) + 1):
        yield line(words[:at] + words[at + 1 :], operands)
        yield line(words[:1] + words[at:] + words[1:at], operands)
        old = re.fullmatch(r"[a-z]+(16|32|64)(x2)?", "".join(words[at : at + 1]))
        for word in vocabulary:
            changed = words[:at] + [word] + words[at + 1 :]
            yield line(changed, operands)
            # Another type needs other registers.
            if old and (new := re.fullmatch(r"[a-z]+(16|32|64)(x2)?", word)):
                before, after = (int(each[1]) * (2 if each[2] else 1) for each in (old, new))
                yield line(changed, [re.sub(rf"^%[a-z]{before}$", f"%b{after}", each) for each in operands])
    for at in range(len(operands) + 1):
        yield line(words, operands[:at] + operands[at + 1 :])
        for operand in OPERANDS:
            # The parser of ptxas stops at its first error, so leave out what has no place in its grammar.
            # It looks for missing labels only if all else is well.
            is_list = words[0] == "call" and at in (0, 2) and len(operands) > 1
            is_late = words[0] == "bra" and operand == "%absent"
            if (operand[0] == "(") == is_list and (at == 0 or "|" not in operand) and not is_late:
                yield line(words, operands[:at] + [operand] + operands[at + 1 :])


def output_of(command: list[str]) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False).stdout


def by_line(pattern: str, log: str) -> dict[int, str]:
    return {int(line): text for line, text in reversed(re.findall(pattern, log))}


def write(path: str, dialect: str, lines: list[str]) -> int:
    """Writes a module, and gives the number of the first of these lines."""
    version, target = dialect.split(":")
    number = int(target.rstrip("af"))
    stand_ins = {"b128": "b64"} if float(version) < 8.3 or number < 70 else {}
    stand_ins |= {"f16x2": "b32"} if number < 53 else {}
    prelude = PRELUDE.format(
        version=version,
        target=f"sm_{target}",
        registers="".join(f".reg .{stand_ins.get(name, name)} %{name};" for name in TYPES),
        targets="targets: .branchtargets label;" if float(version) >= 6 else "",
    )
    Path(path).write_text(prelude + "".join(f"{line};\n" for line in lines) + "}\n")
    return prelude.count("\n") + 1


def ask_ptxas(path: str, dialect: str, lines: list[str]) -> dict[str, str]:
    """The lines that it refuses, each with its reason."""
    target = dialect.split(":")[1]
    ptxas = [sys.argv[2], "-c", f"-arch=sm_{target if int(target.rstrip('af')) >= 75 else 75}", path, "-o", f"{path}.o"]
    refused: dict[str, str] = {}
    done, size = 0, BATCH
    while done < len(lines):
        # The last line keeps ptxas from going on to compile. After a fatal error, the next run starts behind it.
        batch = lines[done : done + size]
        first = write(path, dialect, [*batch, "add.u32 %u32"])
        found = by_line(r"line (\d+); (?:error|fatal) +: (.*)", output_of(ptxas))
        assert min(found, default=first) >= first, f"ptxas refuses the prelude for {dialect}: {found[min(found)]}"
        refused |= {batch[line - first]: text for line, text in found.items() if line - first < len(batch)}
        count = min(len(batch), max(found, default=0) - first + 1)
        if count < 1 and size == 1:
            refused[batch[0]], count = "a crash", 1
        done, size = done + max(count, 0), min(BATCH, 100 + 4 * count) if count > 0 else size // 2
    return refused


def ask_validator(path: str, dialect: str, lines: list[str]) -> dict[str, str]:
    first = write(path, dialect, lines)
    found = by_line(r"\.ptx:(\d+): (.*)", output_of([sys.argv[1], path]))
    assert min(found, default=first) >= first, f"the validator refuses the prelude for {dialect}"
    return {lines[line - first]: text for line, text in found.items()}


def main() -> None:
    every = int(sys.argv[3]) if len(sys.argv) > 3 else 1
    text = Path(__file__).with_name("seeds.txt").read_text()
    seeds = [line for line in text.splitlines() if not line.startswith("#")]
    vocabulary = sorted({word for seed in seeds for word in split(seed)[1][1:]} | {"nonsense"})
    all_mutants = list(dict.fromkeys(mutant for seed in seeds for mutant in mutants(seed, vocabulary)))
    totals: Counter[str] = Counter()
    valid: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as folder:
        for index, dialect in enumerate(THOROUGH + DIALECTS):
            more = all_mutants[index::every] if dialect in THOROUGH else list(valid.values())
            lines = [line for line in dict.fromkeys(seeds + more) if not UNDEFINED.search(line)]
            by_ptxas, by_us = (ask(f"{folder}/mutants.ptx", dialect, lines) for ask in (ask_ptxas, ask_validator))
            for line in lines:
                theirs, ours = by_ptxas.get(line), by_us.get(line)
                verdict = VERDICTS[2 * bool(theirs) + bool(ours)]
                totals[verdict] += 1
                if bool(theirs) != bool(ours):
                    print(f"{verdict}\t{dialect}\t{line}\t{theirs or ours}")
                if dialect in THOROUGH and not theirs:
                    valid.setdefault(".".join(split(line)[1]), line)
    print(", ".join(f"{totals[verdict]} {verdict}" for verdict in VERDICTS))


if __name__ == "__main__":
    main()
