"""Runs random kernels with nvptx-launch in each way of executing them, and holds the results to a model.

    python3 t/engine/fuzz.py [--first=SEED] [--count=N] [--seconds=N] [--keep=FOLDER] [--flag=FLAG]...

It prints a line for each difference, and then the totals. A seed always gives the same kernel.
"""

import argparse
import itertools
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from model import REGION, REGISTERS
from program import BLOCK_BYTES, MOST_WARPS, RESULT, Program

WAYS = [("always", 1), ("hot", 1), ("hot", 2), ("never", 1)]


def locate(offset: int) -> str:
    block, byte = divmod(offset, BLOCK_BYTES)
    if byte < 2 * MOST_WARPS * REGION:
        return (
            f"block {block}, {'global' if byte < MOST_WARPS * REGION else 'shared'} byte {byte % (MOST_WARPS * REGION)}"
        )
    thread, byte = divmod(byte - 2 * MOST_WARPS * REGION, RESULT)
    return f"block {block}, thread {thread}, %{REGISTERS[byte // 8]}"


def difference(command: list[str], native: str, text: str, expected: bytes) -> str | None:
    environment = {**os.environ, "NVPTX_CPU_NATIVE": native}
    done = subprocess.run(command, input=text.encode(), capture_output=True, env=environment, check=False)
    if done.returncode != 0 or len(done.stdout) != len(expected):
        return f"status {done.returncode}: {done.stderr.decode(errors='replace').strip()}"
    if done.stdout == expected:
        return None
    offset = next(at for at, (got, wanted) in enumerate(zip(done.stdout, expected, strict=True)) if got != wanted)
    word = slice(offset // 8 * 8, offset // 8 * 8 + 8)
    return f"{locate(offset)} is {done.stdout[word][::-1].hex()}, not {expected[word][::-1].hex()}"


def check(seed: int, flags: list[str], keep: Path | None) -> bool:
    program = Program(seed)
    text, expected, is_right = program.text(), program.expected(), True
    # The interpreter and two threads need no compiling to show their faults, so they take turns.
    for native, threads in [*WAYS[:2], WAYS[2 + seed % 2]]:
        sizes = [f"--threads={threads}", f"--grid={program.grid}", f"--block={program.block[0]},{program.block[1]}"]
        command = [
            "nvptx-launch",
            "--device=cpu",
            "--timeout=300",
            *sizes,
            *flags,
            "-",
            "test",
            f"out:raw:{len(expected)}",
        ]
        if found := difference(command, native, text, expected):
            print(f"seed {seed}: {found}\n  NVPTX_CPU_NATIVE={native} {shlex.join(command)}", flush=True)
            is_right = False
    if keep and not is_right:
        (keep / f"{seed}.ptx").write_text(text)
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=1, metavar="SEED")
    parser.add_argument("--count", type=int, metavar="N", help="stop after so many kernels")
    parser.add_argument("--seconds", type=float, default=float("inf"), metavar="N", help="stop after so long")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the kernels that fail there")
    parser.add_argument("--flag", action="append", default=[], help="give nvptx-launch this flag too")
    options, start = parser.parse_args(), time.monotonic()
    seeds = itertools.islice(itertools.count(options.first), options.count)
    timely = itertools.takewhile(lambda _: time.monotonic() - start < options.seconds, seeds)
    results = [check(seed, options.flag, options.keep) for seed in timely]
    print(f"{sum(results)} kernels right, {results.count(False)} wrong")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
