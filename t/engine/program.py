"""Random kernels, and the memory that each must leave.

Lanes share memory and exchange values only in structured code, where it is plain which run together. Flow
graphs of any shape lie between, and there each thread keeps to itself.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from model import COUNTS, LOCAL, REGION, REGISTERS, WARP, Statement, Thread, Warp, each, sequence, spell
from operations import BITS
from simple import UNIFORM, Simple

BLOCKS = [(1, 1), (2, 1), (5, 1), (32, 1), (32, 1), (32, 1), (33, 1), (64, 1), (50, 1), (32, 2), (12, 5), (16, 4)]
MOST_WARPS = 2
RESULT = 8 * len(REGISTERS)
# A block's part of the buffer: its warps' global regions, a copy of their shared ones, and each thread's registers.
BLOCK_BYTES = MOST_WARPS * (2 * REGION + WARP * RESULT)
PASSED = {"r0": 32, "r1": 32, "d0": 64, "class": 32, "global": 64}
SIGNATURE = "(.reg .b32 %result) {} (" + ", ".join(f".reg .b{bits} %in_{name}" for name, bits in PASSED.items()) + ")"
START = f"""
.reg .b32 %r<{COUNTS["r"]}>, %i, %m, %n<8>, %class, %lane, %thread, %x, %warp, %threads, %near;
.reg .b64 %d<{COUNTS["d"]}>, %a, %global, %shared, %local, %block;
.reg .b16 %h<{COUNTS["h"]}>; .reg .pred %p<{COUNTS["p"]}>, %q;
.local .align 16 .b8 own[{LOCAL}]; shape: .callprototype {SIGNATURE.format("_")};
cvta.local.u64 %local, own; mov.u32 %lane, %laneid; mov.u32 %x, %tid.x; mov.u32 %i, %ntid.x; mov.u32 %m, %tid.y;
mad.lo.u32 %thread, %m, %i, %x; mov.u32 %m, %ntid.y; mul.lo.u32 %threads, %i, %m; shr.u32 %warp, %thread, 5;
mov.u32 %near, regions; mad.lo.u32 %near, %warp, {REGION}, %near; cvt.u64.u32 %a, %near; cvta.shared.u64 %shared, %a;
{" ".join(f"mov.{'pred' if name[0] == 'p' else f'b{BITS[name[0]]}'} %{name}, 0;" for name in REGISTERS)}
"""
CLEAR_LOCAL = " ".join(f"st.local.u64 [own+{at}], 0;" for at in range(0, LOCAL, 8))


@dataclass(frozen=True)
class Context:
    depth: int = 0
    is_whole: bool = True  # Every thread of the block that is left gets here.
    is_private: bool = False  # Lanes may be here at different times.
    may_leave: bool = True  # A thread that returned from a function with barriers would wait at others.


@dataclass
class Function:
    name: str
    is_private: bool
    waits: bool  # All the threads that are left must call it together.
    body: Statement


class Program(Simple):
    def __init__(self, seed: int) -> None:
        super().__init__(Random(seed))
        self.block = self.random.choice(BLOCKS)
        self.grid = self.random.choice([3, 60, 400])
        self.warps: list[Warp] = []
        self.labels = 0
        self.uses_local = False
        self.functions: list[Function] = []
        self.has_barriers = self.random.random() < 0.7
        plain, waiting = self.random.randrange(4), self.random.randrange(4) * self.has_barriers
        for number in range(plain + waiting):
            name, waits = f"f{number}", number >= plain
            is_private = not waits and self.random.random() < 0.5
            self.uses_local = self.random.random() < 0.3
            context = Context(2, waits, is_private, may_leave=not waits)
            body = self.statements(context)
            if waits:
                body = sequence([body, self.barrier(), self.statements(context)])
            body.text = (CLEAR_LOCAL if "%local" in body.text else "") + body.text
            self.functions.append(Function(name, is_private, waits, body))
        self.uses_local = self.random.random() < 0.7
        self.exits_in_call = self.random.random() < 0.3
        self.body = sequence([self.statements(Context()) for _ in range(2)])
        # In a large kernel, later code often hides what a flow graph did.
        if self.random.random() < 0.25:
            self.body = sequence([self.tangle(Context()), self.tangle(Context())])

    def label(self) -> str:
        self.labels += 1
        return f"L{self.labels}"

    def statements(self, context: Context) -> Statement:
        return sequence([self.statement(context) for _ in range(self.random.randint(1, 7 - context.depth))])

    def statement(self, context: Context) -> Statement:
        ways: list[tuple[float, Callable[[], Statement]]] = [(12, self.compute), (0.3, self.detour)]
        ways += [(0.7, self.float_chain)]
        ways += [(1, lambda: self.access(True))] if self.uses_local else []
        ways += [(1, lambda: self.call(context))] if self.functions else []
        if not context.is_private:
            ways += [
                (5, lambda: self.access(False)),
                (1.5, lambda: self.stencil(self.label())),
                (1.5, self.exchange),
                (0.7, self.atomic),
                (0.5, self.as_one_thread),
                (0.2, self.allocate_for_all),
            ]
        if context.depth < 3:
            ways += [
                (2, lambda: self.choice(context)),
                (2, lambda: self.loop(context)),
                (1, lambda: self.tangle(context)),
            ]
            ways += [(0.3, lambda: self.leave())] if context.may_leave else []
        if context.is_whole and self.has_barriers:
            ways += [(2, self.barrier), (3, lambda: self.call(context, waits=True))]
        if context.depth == 0:
            ways += [(0.1, lambda: self.long_loop(self.label()))]
        return self.random.choices([way for _, way in ways], [weight for weight, _ in ways])[0]()

    def condition(self, *likely: str) -> tuple[Statement, str]:
        """Sets a predicate, which is often true for all lanes or none until a late block."""
        predicate, limit = self.register("p"), self.random.choice([1, 2, 7, 16, 31, 40])
        if self.random.random() < 0.4:
            return self.compute(predicate), predicate
        a = self.random.choice(UNIFORM + self.own + 3 * [self.register("r"), *likely])
        bits, late = self.random.choice([3, 63, 2**32 - 1]), self.random.random() < 0.3

        def run(thread: Thread) -> None:
            value = (thread.value(a) & bits) * (thread.fixed["class"] >> 1 if late else 1)
            thread.registers[predicate] = int(value < limit)

        text = f"and.b32 %i, %{a}, {bits};" + (" shr.u32 %m, %class, 1; mul.lo.u32 %i, %i, %m;" if late else "")
        return each(f"{text} setp.lt.u32 %{predicate}, %i, {limit};", run), predicate

    def choice(self, context: Context) -> Statement:
        """The order of the two arms is open, so only one may touch what lanes share."""
        (test, predicate), other, end = self.condition(), self.label(), self.label()
        inner = replace(context, depth=context.depth + 1, is_whole=False)
        arms = [self.statements(inner), sequence([])]
        if self.random.random() < 0.5:
            arms[1] = self.statements(replace(inner, is_private=True))
        self.random.shuffle(arms)

        def run(threads: list[Thread]) -> None:
            test.run(threads)
            groups = [[thread for thread in threads if thread.registers[predicate] == value] for value in (0, 1)]
            for arm, group in zip(arms, groups, strict=True):
                arm.run(group)

        return Statement(
            f"{test.text} @%{predicate} bra {other};\n{arms[0].text}\nbra {end}; {other}:\n{arms[1].text}\n{end}:", run
        )

    def loop(self, context: Context) -> Statement:
        counts: list[str | int] = [2, 3, "class", self.register("r"), self.register("r"), *self.own[:1]]
        count = self.random.choice(counts)
        is_whole, top, end = context.is_whole and count in (2, 3, "class"), self.label(), self.label()
        body, counter = (
            self.statements(replace(context, depth=context.depth + 1, is_whole=is_whole)),
            f"%n{context.depth}",
        )
        guard, breaks = self.guard(0 if is_whole else 0.3)

        def run(threads: list[Thread]) -> None:
            rounds = {thread: thread.value(count) % 4 for thread in threads}
            for number in range(4):
                threads = [thread for thread in threads if rounds[thread] >= number and not (guard and breaks(thread))]
                body.run(threads)

        return Statement(
            f"and.b32 {counter}, {spell(count)}, 3; {top}: {f'{guard}bra {end};' if guard else ''}\n{body.text}\n"
            f"sub.u32 {counter}, {counter}, 1; setp.ge.s32 %q, {counter}, 0; @%q bra {top}; {end}:",
            run,
        )

    def tangle(self, context: Context) -> Statement:
        """Blocks that jump anywhere among themselves. A counter limits the jumps back."""
        count, counter = self.random.randint(2, 10), f"%n{4 + context.depth}"
        labels, inner = [self.label() for _ in range(count + 1)], Context(3, False, True)
        is_chain = self.random.random() < 0.5
        blocks, lines, trail = [], [f"mov.u32 {counter}, 0;"], self.register("r")
        for number in range(count):
            (test, predicate), selector = self.condition(trail), self.register("r")
            targets = [self.random.randrange(count + 1) for _ in range(self.random.choice([1, 1, 1, 4]))]
            # Loops that overlap in a chain are the hardest for an analysis of which lanes are together.
            if is_chain:
                targets = [self.random.choice([count - 1, *3 * [max(number - self.random.randint(1, 3), 0)]])]
            steps = [self.statement(inner) for _ in range(self.random.choice([0, 0, 1, 2]))]
            if is_chain:
                steps = [self.call(inner)] if self.random.random() < 0.3 else []
            work = sequence([*steps, self.footprint(trail), test])
            blocks.append((work, predicate, selector, targets))
            lines.append(f"{labels[number]}: {work.text}")
            if min(targets) <= number:
                lines.append(f"add.u32 {counter}, {counter}, 1; setp.lt.and.u32 %q, {counter}, 12, %{predicate};")
            else:
                lines.append(f"mov.pred %q, %{predicate};")
            if len(targets) == 1:
                lines.append(f"@%q bra {labels[targets[0]]};")
            else:
                table = self.label()
                lines.append(f"{table}: .branchtargets {', '.join(labels[target] for target in targets)};")
                lines.append(f"and.b32 %i, %{selector}, 3; @%q brx.idx %i, {table};")

        def run(thread: Thread) -> None:
            number = steps = 0
            while number < count:
                work, predicate, selector, targets = blocks[number]
                work.run([thread])
                may_go_back = min(targets) <= number
                steps += may_go_back
                is_taken = (steps < 12 or not may_go_back) and thread.registers[predicate]
                number = targets[thread.registers[selector] % len(targets)] if is_taken else number + 1

        return each("\n".join([*lines, f"{labels[count]}:"]), run)

    def footprint(self, trail: str) -> Statement:
        """Often mixes a number into a register, which so records the way that a thread has taken."""
        marks: list[str | int] = [self.random.randrange(1, 99), *self.own[:1]]
        mark = self.random.choice(marks)

        def run(thread: Thread) -> None:
            thread.registers[trail] = (thread.registers[trail] * 17 + thread.value(mark)) % 2**32

        text = f"mad.lo.u32 %{trail}, %{trail}, 17, {spell(mark)};"
        return each(text, run) if self.random.random() < 0.7 else sequence([])

    def leave(self) -> Statement:
        test, predicate = self.condition()

        def run(thread: Thread) -> None:
            thread.has_left = bool(thread.registers[predicate])

        return sequence([test, each(f"@%{predicate} bra END;", run)])

    def call(self, context: Context, waits: bool = False) -> Statement:
        callees = [one for one in self.functions if one.waits == waits and (one.is_private or not context.is_private)]
        if not callees:
            return self.compute()
        first, d, predicate = self.random.choice(callees), self.register("r"), self.register("p")
        second = self.random.choice([function for function in callees if function.is_private] + [first])
        arguments = [self.source("r", True), self.source("r", True), self.source("d", True), "class", "global"]
        # Generated code itself makes only calls whose lanes agree on the arguments.
        if self.random.random() < 0.6:
            arguments[:3] = [self.random.choice(UNIFORM), self.random.choice(UNIFORM), self.random.randrange(99)]
        listed, (guard, passes) = ", ".join(map(spell, arguments)), self.guard(0 if waits else 0.15)
        if self.random.random() < 0.7:
            second, text = first, f"{guard}call (%{d}), {first.name}, ({listed});"
        else:
            text = f"mov.u64 %a, {first.name}; @%{predicate} mov.u64 %a, {second.name};"
            text += f" {guard}call (%{d}), %a, ({listed}), shape;"

        def run(threads: list[Thread]) -> None:
            for function in [first] if first is second else [first, second]:
                callers = [
                    t for t in threads if passes(t) and (second if t.registers[predicate] else first) is function
                ]
                frames = [Thread(caller.index, caller.warp, caller.fixed) for caller in callers]
                for caller, frame in zip(callers, frames, strict=True):
                    frame.registers.update(zip(["r0", "r1", "d0"], map(caller.value, arguments[:3]), strict=True))
                function.body.run(frames)
                for caller, frame in zip(callers, frames, strict=True):
                    caller.registers[d] = (
                        3 * frame.registers["r0"] + frame.registers["r1"] + frame.registers["d0"]
                    ) % 2**32

        return Statement(text + " /* It has a barrier. */" * waits, run)

    def barrier(self) -> Statement:
        """Each thread reads a word of the other warp's shared memory, or counts a predicate over the block."""
        d, predicate = self.register("r"), self.register("p")
        vote = self.random.choice(7 * [""] + ["popc", "and", "or"])
        warps = -(-self.block[0] * self.block[1] // WARP)
        count, size = self.random.choice(2 * [("", "")] + [("add.u32 %m, %threads, 31; and.b32 %m, %m, -32;", ", %m")])
        text = (
            f"{count} barrier.sync 0{size}; xor.b32 %i, %warp, {warps - 1}; mov.u32 %m, regions;"
            f" mad.lo.u32 %m, %i, {REGION}, %m; mad.lo.u32 %m, %lane, 4, %m; ld.shared.u32 %{d}, [%m];"
            " barrier.sync 0;"
        )

        def run(threads: list[Thread]) -> None:
            total = sum(thread.registers[predicate] for thread in threads)
            for thread in threads:
                other = self.warps[thread.index // WARP ^ warps - 1].memory["shared"]
                word = int.from_bytes(other[4 * thread.lane :][:4], "little")
                results = {"": word, "popc": total, "and": total == len(threads), "or": total > 0}
                thread.registers[d] = int(results[vote])

        if vote == "popc":
            text = f"{count} barrier.red.popc.u32 %{d}, 1{size}, %{predicate};"
        elif vote:
            text = f"{count} barrier.red.{vote}.pred %q, 1{size}, %{predicate}; selp.u32 %{d}, 1, 0, %q;"
        return Statement(text, run)

    def text(self) -> str:
        lines = [
            ".version 7.8\n.target sm_80\n.address_size 64",
            f".shared .align 16 .b8 regions[{MOST_WARPS * REGION}];",
        ]
        lines.append(
            ".extern .func (.param .b64 block) malloc (.param .b64 size);\n.extern .func free (.param .b64 block);"
        )
        lines.append(".func finish { exit; }")
        for function in self.functions:
            lines.append(f".func {SIGNATURE.format(function.name)} {{ {START}")
            lines.append(" ".join(f"mov.b{bits} %{name}, %in_{name};" for name, bits in PASSED.items()))
            lines.append(
                f"{function.body.text}\nEND: cvt.u32.u64 %i, %d0;"
                f" mad.lo.u32 %result, %r0, 3, %r1; add.u32 %result, %result, %i; }}"
            )

        def each_word(label: str, access: str) -> str:
            """Without barriers, each warp keeps to its own region."""
            words = REGION // 4
            start = f"mov.u32 %i, %thread; mov.u32 %n0, %threads; mov.u32 %n1, {MOST_WARPS * words};"
            if not self.has_barriers:
                start = f"mad.lo.u32 %i, %warp, {words}, %lane; mad.lo.u32 %n1, %warp, {words}, {words};"
                start += f" mad.lo.s32 %n0, %warp, -{WARP}, %threads; min.u32 %n0, %n0, {WARP};"
            return (
                f"{start} {label}: mov.u32 %m, regions; mad.lo.u32 %m, %i, 4, %m;"
                f" mad.wide.u32 %a, %i, 4, %block; {access}"
                f" add.u32 %i, %i, %n0; setp.lt.u32 %q, %i, %n1; @%q bra {label};"
            )

        barrier = "barrier.sync 0;" if self.has_barriers else ""
        clear_local = CLEAR_LOCAL if "%local" in self.body.text else ""
        # The last two blocks are of a class of their own, which surprises what was compiled for the others.
        lines.append(f""".visible .entry test (.param .u64 buffer) {{ {START} {clear_local}
mov.u32 %i, %ctaid.x; and.b32 %class, %i, 1; setp.ge.u32 %q, %i, {self.grid - 2}; @%q mov.u32 %class, 2;
ld.param.u64 %block, [buffer]; mad.wide.u32 %block, %i, {BLOCK_BYTES}, %block;
mad.wide.u32 %global, %warp, {REGION}, %block;
{each_word("CLEAR", "st.shared.u32 [%m], 0;")} {barrier}
mov.u32 %r0, %class; mov.u32 %r1, {"%thread" if self.own else "%warp"}; mad.wide.u32 %d0, %r1, 8, 77;
{self.body.text}
END: mad.wide.u32 %a, %thread, {RESULT}, %block;""")
        for at, name in enumerate(REGISTERS):
            place = f"[%a+{2 * MOST_WARPS * REGION + 8 * at}]"
            lines.append(f"@%{name} st.u8 {place}, 1;" if name[0] == "p" else f"st.b{BITS[name[0]]} {place}, %{name};")
        # A thread that has left early has exited, unless no barrier could be waiting for it.
        if "barrier" not in self.body.text:
            copy = f"ld.shared.u32 %m, [%m]; st.u32 [%a+{MOST_WARPS * REGION}], %m;"
            lines.append(f"{barrier} {each_word('COPY', copy)}")
        return "\n".join([*lines, "call finish; trap; }\n" if self.exits_in_call else "}\n"])

    def expected(self) -> bytes:
        classes = [2 if block >= self.grid - 2 else block % 2 for block in range(self.grid)]
        results = {number: self.run_block(number) for number in set(classes)}
        return b"".join(results[number] for number in classes)

    def run_block(self, number: int) -> bytes:
        width, count = self.block[0], self.block[0] * self.block[1]
        self.warps, threads = [Warp() for _ in range(MOST_WARPS)], []
        for index in range(count):
            fixed = {
                "class": number,
                "lane": index % WARP,
                "thread": index,
                "x": index % width,
                "warp": index // WARP,
                "threads": count,
            }
            threads.append(Thread(index, self.warps[index // WARP], fixed))
            first = fixed["thread" if self.own else "warp"]
            threads[-1].registers.update(r0=number, r1=first, d0=8 * first + 77)
        self.body.run(threads)
        shared = [bytearray(REGION) if "barrier" in self.body.text else warp.memory["shared"] for warp in self.warps]
        registers = [thread.registers[name].to_bytes(8, "little") for thread in threads for name in REGISTERS]
        return b"".join([*(warp.memory["global"] for warp in self.warps), *shared, *registers]).ljust(
            BLOCK_BYTES, b"\0"
        )
