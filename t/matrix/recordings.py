"""Runs dot products that were recorded on GPUs, and prints how many of them give the same bits.

    recordings.py FILE

The file is named TARGET-INPUT-OUTPUT.txt. A row is a's elements, b's, c and the result, each as the bits of an f32.
"""

import sys
from functools import cache
from pathlib import Path

from arithmetic import from_f32
from warp import Matrix, Mma

path = Path(sys.argv[1])
target, inputs, output = path.stem.split("-")
rows = [[int(word, 16) for word in line.split()] for line in path.read_text().splitlines()]
k, convert = len(rows[0]) // 2 - 1, cache(from_f32)
mma = Mma(int(target[3:]), f"m{8 if target == 'sm_70' else 16}n8k{k}.row.col.{output}.{inputs}.{inputs}.{output}")
cases: list[tuple[Matrix, Matrix, Matrix, list[int]]] = []
# Eight rows share an instruction, on the diagonal.
for batch in (list(enumerate(rows[start : start + 8])) for start in range(0, len(rows), 8)):
    a = {(at, i): convert(inputs, row[i]) for at, row in batch for i in range(k)}
    b = {(i, at): convert(inputs, row[k + i]) for at, row in batch for i in range(k)}
    cases.append((a, b, {(at, at): convert(output, row[-2]) for at, row in batch}, [0] * 32))
results = [d[at, at] for d in mma.run(cases) for at in range(8)]
print(sum(result == convert(output, row[-1]) for result, row in zip(results, rows, strict=False)), "of", len(rows))
