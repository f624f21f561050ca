"""Compiles GCC's self-checking tests to NAME.TAG.s in the working folder, for make-corpus.

A test is kept when GCC compiles it, nvptx-tools links it, and ptxas and nvlink accept the image.
Tests whose directives need more than plain options, or exclude nvptx, are left out.
"""

import argparse
import hashlib
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

STACK_BYTES = 8192
EFFECTIVE_TARGETS = set(
    "int32plus int32 int128 double64plus double64 ptr32plus size32plus size20plus lp64 longlong64 "
    "c99_runtime stdint_types alloca large_double".split()
)
UNSUITABLE = re.compile(
    r"nvptx|dg-(additional-sources|shouldfail|xfail|output|set-target|require-(?!effective-target|stack-size))"
    r'|dg-do \w+\s*{|dg-skip-if\s+"[^"]*"\s*{\s*\*-\*-\*\s*}'
)


def succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, capture_output=True, timeout=60, check=False).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def fits_stack(size: str) -> bool:
    """The size is a sum of products, such as `4 * 1024 + 0x10`."""
    try:
        return sum(math.prod(int(factor, 0) for factor in term.split("*")) for term in size.split("+")) <= STACK_BYTES
    except ValueError:
        return False


def options_of(source: Path) -> list[str] | None:
    """Those that a test's directives ask for, or None if it cannot run here."""
    text = source.read_text(errors="replace")
    needs = set(re.findall(r'dg-require-effective-target\s+"?([\w+]+)', text))
    stacks = re.findall(r'dg-require-stack-size\s+"?([^"}]*)', text)
    if UNSUITABLE.search(text) or needs - EFFECTIVE_TARGETS or not all(map(fits_stack, stacks)):
        return None
    return " ".join(re.findall(r'dg-(?:additional-)?options\s+{?\s*"([^"]*)"\s*}?\s*}', text)).split()


@dataclass
class Judge:
    options: argparse.Namespace
    # Most modules of an image are the libraries', so their cubins are kept from one test to the next.
    cubins: Path

    def cubin(self, module: bytes, scratch: Path) -> Path | None:
        path = self.cubins / f"{hashlib.sha256(module).hexdigest()}.cubin"
        if not path.exists():
            (scratch / "m.ptx").write_bytes(module)
            ptxas = self.options.peers / "cuda13/bin/ptxas"
            if not succeeds(ptxas, "-c", "-O0", "--gpu-name", "sm_75", scratch / "m.ptx", "-o", scratch / "m.cubin"):
                return None
            (scratch / "m.cubin").replace(path)
        return path

    def keep(self, source: Path) -> str:
        """Says what became of the test."""
        if (extra := options_of(source)) is None:
            return "left out for its directives"
        peers, lib = self.options.peers, self.options.lib
        flags = ["-w", "-fpermissive", f"-DSTACK_SIZE={STACK_BYTES}", "-DSIGNAL_SUPPRESS", *self.options.flags.split()]
        with tempfile.TemporaryDirectory(dir=self.cubins) as name:
            scratch = Path(name)
            assembly, target, image = scratch / "t.s", scratch / "t.o", scratch / "t"
            if not succeeds(self.options.gcc, *flags, *extra, "-S", source, "-o", assembly):
                return "refused by GCC"
            inputs = [lib / "crt0.o", target, f"-L{lib}", "-lm", "-lgcc", "-lc"]
            if not (
                succeeds(peers / "tools/bin/nvptx-none-as", "--no-verify", assembly, "-o", target)
                and succeeds(peers / "tools/bin/nvptx-none-ld", "-o", image, *inputs)
            ):
                return "refused by nvptx-tools"
            cubins = [self.cubin(module, scratch) for module in image.read_bytes().split(b"\0") if module]
            link = [peers / "cuda13/bin/nvlink", "-arch", "sm_75", "-o", scratch / "t.cubin"]
            if None in cubins or not succeeds(*link, *filter(None, cubins)):
                return "refused by NVIDIA's tools"
            shutil.copyfile(assembly, f"{source.stem}.{self.options.tag}.s")
        return "kept"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kind in [("peers", Path), ("gcc", Path), ("lib", Path), ("tag", str), ("flags", str)]:
        parser.add_argument(f"--{name}", type=kind, required=True)
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as cubins, ThreadPoolExecutor(os.cpu_count()) as pool:
        results = Counter(pool.map(Judge(options, Path(cubins)).keep, options.sources))
    print(f"{options.flags}:", ", ".join(f"{count} {result}" for result, count in results.most_common()))
    return 0 if results["kept"] else 1


if __name__ == "__main__":
    sys.exit(main())
