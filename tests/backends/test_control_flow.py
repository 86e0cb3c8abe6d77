"""Random kernels, with jumps and barriers anywhere, against a thread-by-thread evaluation."""

import math
import random

import gpulib as gp
import numpy as np
import pytest

pytestmark = pytest.mark.backends("cpu", "cuda")

MASK = 2**32 - 1
VARIABLES = ["%v0", "%v1", "%v2", "%v3", "%v4"]
BLOCK_SHAPES = [(128,), (100,), (20,), (16, 16), (8, 8, 2), (7, 9), (24, 5), (32, 3), (1, 40)]
TABLE = np.random.default_rng(0).integers(0, 2**32, 4096, np.uint32)
OPERATIONS = {
    "add.u32": lambda a, b: a + b,
    "sub.u32": lambda a, b: a - b,
    "mul.lo.u32": lambda a, b: a * b,
    "and.b32": lambda a, b: a & b,
    "or.b32": lambda a, b: a | b,
    "xor.b32": lambda a, b: a ^ b,
    "min.u32": min,
    "shl.b32": lambda a, b: a << min(b, 32),
    "shr.u32": lambda a, b: a >> min(b, 32),
}


class Generator:
    """Makes statements as pairs of PTX and a function of (registers, shared memory).

    The function may return a label to jump to, or "barrier", or "exit".
    """

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.block = self.rng.choice(BLOCK_SHAPES)
        self.threads = math.prod(self.block)
        self.statements, self.labels = [], {}
        self.has_barriers = seed % 2 == 0
        count = self.rng.randint(4, 14)
        for label in range(count):
            self.labels[label] = len(self.statements)
            self.add(f"L{label}:", lambda r, shared: None)
            for _ in range(self.rng.randint(0, 4)):
                self.rng.choice(
                    [self.arithmetic] * 6
                    + [self.load, self.load, self.exchange if self.has_barriers else self.load]
                )()
            self.jump(label, count)
        self.labels[count] = len(self.statements)
        self.add(f"L{count}:", lambda r, shared: None)

    def add(self, text, action):
        self.statements.append((text, action))

    def operand(self):
        return self.rng.choice(
            [*VARIABLES, "%x", "%y", "%thread", "%block", 1, 2, 4, 5, 31, 32, MASK]
        )

    def compute(self, name, target, a, b):
        def action(r, shared):
            r[target] = OPERATIONS[name](r.get(a, a), r.get(b, b)) & MASK

        self.add(f"{name} {target}, {a}, {b};", action)

    def arithmetic(self):
        target = self.rng.choice(VARIABLES)
        name = self.rng.choice([*OPERATIONS, "add.u32", "add.u32"])
        self.compute(name, target, self.rng.choice([target, self.operand()]), self.operand())

    def load(self):
        target, index = self.rng.choice(VARIABLES), f"%index{len(self.statements)}"
        self.add(f".reg .u32 {index}; .reg .u64 {index}_at;", lambda r, shared: None)
        self.compute("and.b32", index, self.operand(), 2047)
        text = (
            f"mad.wide.s32 {index}_at, {index}, 4, %table; ld.global.u32 {target}, [{index}_at+8];"
        )
        self.add(text, lambda r, shared: r.update({target: int(TABLE[r[index] + 2])}))

    def exchange(self):
        source, target = self.rng.choice(VARIABLES), self.rng.choice(VARIABLES)
        self.add(
            f"st.shared.u32 [%own], {source}; barrier.sync 0;",
            lambda r, shared: shared.update({r["%thread"]: r[source]}) or "barrier",
        )
        self.add(
            f"ld.shared.u32 {target}, [%opposite]; barrier.sync 0;",
            lambda r, shared: (
                r.update({target: shared[self.threads - 1 - r["%thread"]]}) or "barrier"
            ),
        )

    def jump(self, label, count):
        target = self.rng.choice(
            [*range(count + 1), label, label + 1, *[min(label + 2, count)] * 6, "exit"]
        )
        value, bit = self.operand(), self.rng.choice([1, 2, 8, 32, 64])
        is_backward = target != "exit" and target <= label
        fuel = self.rng.choice(["%own_fuel", "%common_fuel"])
        text = f"and.b32 %test, {value}, {bit}; setp.eq.u32 %p, %test, 0;"
        if is_backward:
            text += f" sub.s32 {fuel}, {fuel}, 1; setp.gt.and.s32 %p, {fuel}, 0, %p;"

        def action(r, shared):
            r[fuel] -= is_backward
            return (
                target
                if r.get(value, value) & bit == 0 and (not is_backward or r[fuel] > 0)
                else None
            )

        self.add(f"{text} @%p {'ret' if target == 'exit' else f'bra L{target}'};", action)

    def ptx(self):
        body = "\n".join(text for text, _ in self.statements)
        stores = " ".join(
            f"st.global.u32 [%out+{4 * i}], {name};" for i, name in enumerate(VARIABLES)
        )
        width, height = (*self.block, 1)[:2]
        return f""".version 7.0
.target sm_75
.address_size 64
.visible .entry random(.param .u64 table, .param .u64 out) {{
.reg .u32 %v<5>, %x, %y, %z, %row, %thread, %block, %test, %own, %opposite, %own_fuel,
%common_fuel, %number;
.reg .u64 %table, %start, %out;
.reg .pred %p;
.shared .align 4 .b8 cells[1024];
mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %z, %tid.z; mov.u32 %block, %ctaid.x;
mad.lo.u32 %row, %z, {height}, %y; mad.lo.u32 %thread, %row, {width}, %x;
mov.u32 %test, cells; mad.lo.u32 %own, %thread, 4, %test; mad.lo.s32 %opposite, %thread, -4, %test;
add.u32 %opposite, %opposite, {4 * self.threads - 4}; st.shared.u32 [%own], 0;
{"barrier.sync 0;" * self.has_barriers}
ld.param.u64 %table, [table]; ld.param.u64 %start, [out];
mad.lo.u32 %number, %block, {self.threads}, %thread; mad.wide.u32 %out, %number, 20, %start;
and.b32 %own_fuel, %thread, 7; mov.u32 %common_fuel, 6;
mov.u32 %v0, %thread; mov.u32 %v1, %block; mov.u32 %v2, 3; mov.u32 %v3, %x; mov.u32 %v4, %y;
{body}
{stores}
}}"""

    def run_thread(self, block, thread, shared, out):
        width, height = (*self.block, 1)[:2]
        x, y = thread % width, thread // width % height
        r = {
            "%x": x,
            "%y": y,
            "%thread": thread,
            "%block": block,
            "%own_fuel": thread & 7,
            "%common_fuel": 6,
        }
        r.update(zip(VARIABLES, (thread, block, 3, x, y), strict=True))
        position = 0
        while position < len(self.statements):
            outcome = self.statements[position][1](r, shared)
            if outcome == "exit":
                return
            if outcome == "barrier":
                yield True
            position = self.labels.get(outcome, position + 1)
        out[block, thread] = [r[name] for name in VARIABLES]

    def evaluate(self, blocks):
        out = np.zeros((blocks, self.threads, len(VARIABLES)), np.uint32)
        for block in range(blocks):
            shared = dict.fromkeys(range(self.threads), 0)
            running = [
                self.run_thread(block, thread, shared, out) for thread in range(self.threads)
            ]
            while running:
                running = [thread for thread in running if next(thread, False)]
        return out


@pytest.mark.parametrize("seed", range(150))
def test_a_random_kernel(seed):
    generator = Generator(seed)
    expected = generator.evaluate(3)
    out = np.zeros_like(expected)
    gp.Kernel(generator.ptx())(TABLE, out, grid=3, block=generator.block)
    np.testing.assert_array_equal(out, expected)
