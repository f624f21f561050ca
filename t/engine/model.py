"""The state of a block, and statements that come with their own meaning.

A statement runs for a list of threads, all of which finish it before any starts the next: that is lockstep.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

WARP = 32
REGION = 1024  # The bytes that each warp has to itself in global memory, and again in shared memory.
LOCAL = 32
COUNTS = {"r": 6, "d": 3, "h": 1, "p": 3}
REGISTERS = [f"{kind}{number}" for kind, count in COUNTS.items() for number in range(count)]


@dataclass
class Warp:
    memory: dict[str, bytearray] = field(default_factory=lambda: {s: bytearray(REGION) for s in ("global", "shared")})


@dataclass(eq=False)
class Thread:
    index: int
    warp: Warp
    fixed: dict[str, int]  # What no statement writes, such as the lane's number.
    registers: dict[str, int] = field(default_factory=lambda: dict.fromkeys(REGISTERS, 0))
    local: bytearray = field(default_factory=lambda: bytearray(LOCAL))
    has_left: bool = False  # It has returned from the current call.

    @property
    def lane(self) -> int:
        return self.index % WARP

    def value(self, operand: str | int) -> int:
        if isinstance(operand, int):
            return operand
        return self.registers[operand] if operand in self.registers else self.fixed[operand]


@dataclass
class Statement:
    text: str
    run: Callable[[list[Thread]], None]


def each(text: str, run: Callable[[Thread], None]) -> Statement:
    def run_all(threads: list[Thread]) -> None:
        for thread in threads:
            run(thread)

    return Statement(text, run_all)


def sequence(statements: list[Statement]) -> Statement:
    def run(threads: list[Thread]) -> None:
        for statement in statements:
            if threads := [thread for thread in threads if not thread.has_left]:
                statement.run(threads)

    return Statement("\n".join(statement.text for statement in statements), run)


def warps(threads: list[Thread]) -> Iterator[list[Thread]]:
    return (list(lanes) for _, lanes in groupby(threads, lambda thread: thread.index // WARP))


def spell(operand: str | int) -> str:
    return f"%{operand}" if isinstance(operand, str) else str(operand)
