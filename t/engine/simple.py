"""Random statements without control flow."""

from collections.abc import Callable
from random import Random

from model import COUNTS, LOCAL, REGION, WARP, Statement, Thread, each, spell, warps
from operations import BITS, BITWISE, FLOATS, INTEGERS, Operation, signed

CONSTANTS = [0, 1, 1, 2, 3, 4, 4, 5, 7, 8, 15, 16, 31, 32, 33, 63, 255, -1, -2, -16, -32, 2**31 - 9, 2**31, 2**63 - 9]
UNIFORM = ["class", "warp", "threads"]
# A type, the kind of its register, its bytes and how many elements it has.
ACCESSES = 4 * [("u32", "r", 4, 1)] + 2 * [("u64", "d", 8, 1)] + [
    ("u8", "r", 1, 1), ("s8", "r", 1, 1), ("s16", "d", 2, 1), ("u16", "h", 2, 1), ("s32", "d", 4, 1),
    ("v2.u32", "r", 4, 2), ("v4.u32", "r", 4, 4), ("v2.u64", "d", 8, 2), ("v4.u8", "r", 1, 4),
]  # fmt: skip
SCALARS = [("u32", "r", 4), ("u32", "r", 4), ("u64", "d", 8), ("u8", "r", 1)]


class Simple:
    def __init__(self, random: Random) -> None:
        self.random = random
        # Some programs keep most values uniform or affine, as real ones do.
        self.tameness = random.choice([0.1, 0.5, 0.8])
        self.own = ["lane", "thread", "x"] if random.random() < 0.8 else []

    def register(self, kind: str) -> str:
        return f"{kind}{self.random.randrange(COUNTS[kind])}"

    def source(self, kind: str, may_be_constant: bool) -> str | int:
        if kind != "p" and may_be_constant and self.random.random() < self.tameness:
            return self.random.choice(CONSTANTS) % (1 << BITS[kind])
        if kind == "r" and self.random.random() < self.tameness / 2:
            return self.random.choice(UNIFORM + self.own)
        return self.register(kind)

    def guard(self, chance: float = 0.15) -> tuple[str, Callable[[Thread], bool]]:
        if self.random.random() >= chance:
            return "", lambda thread: True
        predicate, sense = self.register("p"), self.random.random() < 0.5
        return f"@{'' if sense else '!'}%{predicate} ", lambda thread: thread.registers[predicate] == sense

    def compute(self, result: str = "") -> Statement:
        group = self.random.choice([INTEGERS, INTEGERS, INTEGERS, BITWISE, BITWISE, FLOATS])
        name, kinds, compute = self.random.choice([one for one in group if one.kinds.startswith(result[:1])])
        d, (guard, passes) = result or self.register(kinds[0]), self.guard()
        sources = [self.source(kind, group is not FLOATS and at > 0) for at, kind in enumerate(kinds[1:])]

        def run(thread: Thread) -> None:
            if passes(thread):
                thread.registers[d] = compute(*map(thread.value, sources)) % 2 ** BITS[d[0]]

        return each(f"{guard}{name} %{d}, {', '.join(map(spell, sources))};", run)

    def index(self, count: int, is_distinct: bool) -> tuple[str, Callable[[Thread], int]]:
        """Computes %i below `count`. If it must be distinct, no two lanes get the same."""
        k, other = self.random.randrange(count - WARP + 1), self.register("r")
        ways: list[tuple[str, Callable[[Thread], int]]] = 3 * [(f"add.u32 %i, %lane, {k};", lambda t: t.lane + k)]
        ways.append((f"sub.u32 %i, {k + WARP - 1}, %lane;", lambda t: k + WARP - 1 - t.lane))
        ways.append((f"xor.b32 %i, %lane, {k};", lambda t: t.lane ^ k))
        rotated = f"mad.lo.u32 %i, %class, {k}, %lane; and.b32 %i, %i, {count - 1};"
        ways.append((rotated, lambda t: (t.fixed["class"] * k + t.lane) % count))
        if not is_distinct:
            ways += 2 * [(f"and.b32 %i, %{other}, {count - 1};", lambda t: t.registers[other] % count)]
            ways.append((f"mov.u32 %i, {k};", lambda t: k))
            # A tile's rows and columns. In the last blocks, they may start elsewhere.
            width, late = self.random.choice([2, 4, 8, 16]), self.random.choice([0, 0, 1, 2])
            lane = f"shr.u32 %i, %class, 1; mad.lo.u32 %i, %i, {late}, %lane; and.b32 %i, %i, 31;"
            for name, part in (("rem", int.__mod__), ("div", int.__floordiv__)):

                def tiled(t: Thread, part: Callable[[int, int], int] = part) -> int:
                    return part((t.lane + t.fixed["class"] // 2 * late) % WARP, width) + k

                ways += 2 * [(f"{lane} {name}.u32 %i, %i, {width}; add.u32 %i, %i, {k};", tiled)]
        return self.random.choice(ways)

    def place(
        self, size: int, is_distinct: bool, is_private: bool
    ) -> tuple[str, str, str, Callable[[Thread], tuple[bytearray, int]]]:
        """The instructions that find an address, the state space to name, the operand, and the bytes meant."""
        choose, other = self.random.choice, self.register("r")
        if is_private or self.random.random() < 0.1:
            chosen: str | int = other if self.random.random() < 0.5 else self.random.randrange(8)
            text = f"and.b32 %i, {spell(chosen)}, {LOCAL // size - 1}; mad.wide.u32 %a, %i, {size}, %local;"
            return text, "", "[%a]", lambda t: (t.local, t.value(chosen) % (LOCAL // size) * size)
        space, (text, index) = choose(["global", "shared"]), self.index(REGION // size, is_distinct)
        if self.random.random() < 0.15:
            predicate = self.register("p")
            text += f" selp.b64 %a, %global, %shared, %{predicate}; mad.wide.u32 %a, %i, {size}, %a;"
            spaces = ["shared", "global"]
            return text, "", "[%a]", lambda t: (t.warp.memory[spaces[t.registers[predicate]]], index(t) * size)
        named, operand = choose(["", ".global"]) if space == "global" else "", "[%a]"
        if space == "shared" and self.random.random() < 0.5:
            text, named, operand = (
                f"{text} mad.lo.u32 %i, %i, {size}, %near; sub.u32 %i, %i, 2048;",
                ".shared",
                "[%i+2048]",
            )
        elif self.random.random() < 0.5:
            text += f" mad.wide.{choose('su')}32 %a, %i, {size}, %{space};"
        else:
            text += f" sub.u32 %i, %i, 9; cvt.s64.s32 %a, %i; mul.lo.u64 %a, %a, {size}; add.u64 %a, %{space}, %a;"
            operand = f"[%a+{9 * size}]"
        return text, named, operand, lambda t: (t.warp.memory[space], index(t) * size)

    def access(self, is_private: bool) -> Statement:
        (ty, kind, size, count), is_store = self.random.choice(ACCESSES), self.random.random() < 0.5
        text, space, address, find = self.place(size * count, is_store, is_private)
        registers = [f"{kind}{number}" for number in self.random.sample(range(COUNTS[kind]), count)]
        data = "{" + ", ".join(map(spell, registers)) + "}" if count > 1 else spell(registers[0])
        (guard, passes), order = self.guard(), self.random.choice(9 * [""] + [".volatile"])

        def run(thread: Thread) -> None:
            memory, start = find(thread)
            for at, register in enumerate(registers if passes(thread) else []):
                part = slice(start + at * size, start + (at + 1) * size)
                if is_store:
                    memory[part] = (thread.registers[register] % 256**size).to_bytes(size, "little")
                else:
                    thread.registers[register] = (
                        int.from_bytes(memory[part], "little", signed="s" in ty) % 2 ** BITS[kind]
                    )

        operands = f"{address}, {data}" if is_store else f"{data}, {address}"
        return each(f"{text} {guard}{'st' if is_store else 'ld'}{order}{space}.{ty} {operands};", run)

    def stencil(self, label: str) -> Statement:
        """Loads at several distances from one address, perhaps only in the lanes whose index is not negative."""
        (ty, kind, size), space = self.random.choice(SCALARS), self.random.choice(["global", "shared"])
        (text, index), least = self.index(REGION // size // 2, False), self.random.choice([0, 0, 1, 5])
        loads = [(self.register(kind), self.random.randrange(REGION // size // 2)) for _ in range(3)]
        if least:
            text += f" setp.lt.u32 %q, %i, {least}; @%q bra {label}; sub.u32 %i, %i, {least};"
        text += f" mad.wide.u32 %a, %i, {size}, %{space};"
        text += "".join(f" ld.{ty} %{d}, [%a+{size * distance}];" for d, distance in loads)

        def run(thread: Thread) -> None:
            first = index(thread) - least
            for d, distance in loads if first >= 0 else []:
                element = thread.warp.memory[space][size * (first + distance) :][:size]
                thread.registers[d] = int.from_bytes(element, "little")

        return each(f"{text} {label}:" if least else text, run)

    def float_chain(self) -> Statement:
        """Passes a result, which is often a NaN, through registers that may be read only as numbers."""
        singles = [one for one in FLOATS if one.kinds == "rrr"]
        first, last = self.random.choice(singles), self.random.choice([*singles, Operation("xor.b32", "", int.__xor__)])
        d, a, b, p = self.register("r"), self.register("r"), self.register("r"), self.register("p")

        def run(thread: Thread) -> None:
            made = first.compute(thread.registers[a] ^ 0xFFFFFFFF, thread.registers[b])
            chosen = made if thread.registers[p] else thread.registers[b]
            thread.registers[d] = last.compute(chosen, thread.registers[a])

        return each(
            f"{{ .reg .b32 %f<4>; not.b32 %f0, %{a}; {first.name} %f1, %f0, %{b}; mov.b32 %f2, %f1;"
            f" selp.b32 %f3, %f2, %{b}, %{p}; {last.name} %{d}, %f3, %{a}; }}",
            run,
        )

    def atomic(self) -> Statement:
        """Lanes that meet at a word drop their results, since their order is open."""
        has_result, d, b = self.random.random() < 0.5, self.register("r"), self.source("r", True)
        text, space, address, find = self.place(4, has_result, False)
        if "%local" in text:
            return self.compute()
        ways: list[tuple[str, Callable[[int, int], int]]] = [
            ("add.u32", int.__add__),
            ("xor.b32", int.__xor__),
            ("max.u32", max),
        ]
        (name, combine), (guard, passes) = self.random.choice(ways), self.guard()

        def run(thread: Thread) -> None:
            memory, start = find(thread)
            if passes(thread):
                old = int.from_bytes(memory[start : start + 4], "little")
                memory[start : start + 4] = (combine(old, thread.value(b)) % 2**32).to_bytes(4, "little")
                thread.registers[d] = old if has_result else thread.registers[d]

        operation = f"atom{space}.{name} %{d}," if has_result else f"red{space}.{name}"
        return each(f"{text} {guard}{operation} {address}, {spell(b)};", run)

    def as_one_thread(self) -> Statement:
        """What an OpenMP thread does: all lanes add to a word, which is one addition, or one adds for all."""
        d, offset, step = self.register("r"), 4 * self.random.randrange(REGION // 4), self.random.randrange(9)
        plain = f"ld.u32 %{d}, [%global+{offset}]; add.u32 %i, %{d}, {step}; st.u32 [%global+{offset}], %i;"
        led = (
            f"activemask.b32 %m; bfind.u32 %i, %m; setp.eq.u32 %q, %i, %lane;"
            f" @%q atom.add.u32 %{d}, [%global+{offset}], {step};"
            f" shfl.sync.idx.b32 %{d}, %{d}, %i, 31, %m;"
        )

        def run(threads: list[Thread]) -> None:
            for lanes in warps(threads):
                memory = lanes[0].warp.memory["global"]
                old = int.from_bytes(memory[offset : offset + 4], "little")
                memory[offset : offset + 4] = ((old + step) % 2**32).to_bytes(4, "little")
                for thread in lanes:
                    thread.registers[d] = old

        return Statement(self.random.choice([plain, led]), run)

    def allocate_for_all(self) -> Statement:
        """How an OpenMP thread uses the heap: one lane calls, and hands the address to the others."""
        d, value = self.register("r"), self.random.randrange(99)

        def run(thread: Thread) -> None:
            thread.registers[d] = value

        return each(
            "{ .reg .b32 %low, %high; activemask.b32 %m; bfind.u32 %i, %m; setp.eq.u32 %q, %i, %lane;"
            " @%q call (%a), malloc, (8); mov.b64 {%low, %high}, %a; shfl.sync.idx.b32 %low, %low, %i, 31, %m;"
            " shfl.sync.idx.b32 %high, %high, %i, 31, %m; mov.b64 %a, {%low, %high};"
            f" st.u32 [%a], {value}; ld.u32 %{d}, [%a]; @%q call free, (%a); }}",
            run,
        )

    def exchange(self) -> Statement:
        d, a, p, b = self.register("r"), self.register("r"), self.register("p"), self.source("r", True)

        def mask(lanes: list[Thread], test: Callable[[Thread], object]) -> int:
            return sum(1 << thread.lane for thread in lanes if test(thread))

        def shuffle(source: Callable[[int, int], int]) -> Callable[[list[Thread], Thread], int]:
            def read(lanes: list[Thread], thread: Thread) -> int:
                lane = source(thread.lane, thread.value(b) % 32)
                if lane not in range(32):
                    return thread.registers[a]
                return next((other.registers[a] for other in lanes if other.lane == lane), 0)

            return read

        ways: list[tuple[str, Callable[[list[Thread], Thread], int]]] = [
            (f"shfl.sync.up.b32 %{d}, %{a}, {spell(b)}, 0", shuffle(int.__sub__)),
            (f"shfl.sync.down.b32 %{d}, %{a}, {spell(b)}, 31", shuffle(int.__add__)),
            (f"shfl.sync.bfly.b32 %{d}, %{a}, {spell(b)}, 31", shuffle(int.__xor__)),
            (f"shfl.sync.idx.b32 %{d}, %{a}, {spell(b)}, 31", shuffle(lambda _, lane: lane)),
            (f"vote.sync.ballot.b32 %{d}, %{p}", lambda lanes, _: mask(lanes, lambda o: o.registers[p])),
            (f"vote.sync.any.pred %{p}, %{p}", lambda lanes, _: any(o.registers[p] for o in lanes)),
            (f"vote.sync.all.pred %{p}, !%{p}", lambda lanes, _: not any(o.registers[p] for o in lanes)),
            (
                f"match.any.sync.b32 %{d}, %{a}",
                lambda lanes, t: mask(lanes, lambda o: o.registers[a] == t.registers[a]),
            ),
            (f"redux.sync.min.s32 %{d}, %{a}", lambda lanes, _: min(signed(o.registers[a], 32) for o in lanes) % 2**32),
        ]
        text, result = self.random.choice(ways)

        def run(threads: list[Thread]) -> None:
            for thread, value in [(thread, result(lanes, thread)) for lanes in warps(threads) for thread in lanes]:
                thread.registers[p if ".pred" in text else d] = int(value)

        return Statement(f"activemask.b32 %m; {text}, %m;", run)

    def detour(self) -> Statement:
        """Something that changes no result, and that generated code must stop or leave for."""
        heap = "call (%a), malloc, (8); call free, (%a);"
        return Statement(self.random.choice(["membar.cta;", "mov.u64 %a, %clock64;", heap]), lambda threads: None)

    def long_loop(self, label: str) -> Statement:
        """It may use up a turn."""
        d, rounds = self.register("r"), self.random.choice([50, 50, 3000])
        body = 100 * f"mul.lo.u32 %{d}, %{d}, 3; " if rounds > 50 else f"mul.lo.u32 %{d}, %{d}, 3;"

        def run(thread: Thread) -> None:
            count = body.count(";") * (rounds if thread.fixed["class"] == 2 else 1)
            thread.registers[d] = thread.registers[d] * pow(3, count, 2**32) % 2**32

        start = f"setp.eq.u32 %q, %class, 2; selp.u32 %i, {rounds}, 1, %q;"
        return each(f"{start} {label}: {body} sub.u32 %i, %i, 1; setp.ne.u32 %q, %i, 0; @%q bra {label};", run)
