"""Every form of every arithmetic, atomic and warp instruction, as kernels over fixed operands.

The lists here are generous: recording keeps the forms that ptxas accepts.
"""

import hashlib
import itertools
from dataclasses import dataclass
from string import ascii_lowercase

import gpulib as gp
import numpy as np

CASES = 1024
BATCH = 48
INTEGERS = ["u16", "u32", "u64", "s16", "s32", "s64"]
BITS = ["b16", "b32", "b64"]
HALVES = ["f16", "f16x2", "bf16", "bf16x2"]
FLOATS = ["f32", "f64", *HALVES]
ROUNDINGS = ["", "rn", "rz", "rm", "rp"]
COMPARISONS = [
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "lo",
    "ls",
    "hi",
    "hs",
    "equ",
    "neu",
    "ltu",
    "leu",
    "gtu",
    "geu",
    "num",
    "nan",
]
# Exponent bits, fraction bits and elements.
FORMATS = {
    "f16": (5, 10, 1), "f16x2": (5, 10, 2), "bf16": (8, 7, 1), "bf16x2": (8, 7, 2),
    "f32": (8, 23, 1), "f64": (11, 52, 1),
    "tf32": (8, 23, 1), "e5m2x2": (5, 2, 2),
}  # fmt: skip
# Kinds of operand beyond PTX's types: a shift count, a lane, and an integer that is not 0 or -1.
KINDS = ["pred", "count", "lane", "divisor", *BITS, *FLOATS]


@dataclass(frozen=True)
class Form:
    """`text` reads %a, %b, %c and %e, and writes %d and perhaps %q."""

    text: str
    results: tuple
    sources: tuple

    @property
    def is_approximate(self):
        return ".approx" in self.text or ".full" in self.text

    @property
    def needs_warp(self):
        return ".sync" in self.text or "activemask" in self.text


def width(kind):
    if kind in FORMATS:
        exponent, fraction, elements = FORMATS[kind]
        return (1 + exponent + fraction) * elements
    special = {"pred": 1, "count": 32, "lane": 32, "e4m3x2": 16}
    return special.get(kind) or max(int(kind.lstrip(ascii_lowercase)), 16)


def spellings(*parts):
    """Each part is a word, or a list of choices in which "" means none."""
    for words in itertools.product(*([part] if isinstance(part, str) else part for part in parts)):
        yield ".".join(word for word in words if word)


def simple(result, sources, *parts):
    operands = ", ".join(["%d", *("%a", "%b", "%c", "%e")[: len(sources)]])
    return [Form(f"{name} {operands};", (result,), tuple(sources)) for name in spellings(*parts)]


def optional(*words):
    return [["", word] for word in words]


def integer_forms():
    for t in INTEGERS:
        wide = f"{t[0]}{2 * int(t[1:])}"
        yield from simple(
            t,
            [t, t],
            ["add", "sub", "min", "max", "mul.lo", "mul.hi", "mul24.lo", "mul24.hi"],
            ["", "sat", "relu"],
            t,
        )
        yield from simple(
            t, [t, t, t], ["mad.lo", "mad.hi", "mad24.lo", "mad24.hi", "sad"], ["", "sat"], t
        )
        yield from simple(t, [t, f"divisor{t[1:]}"], ["div", "rem"], t)
        yield from simple(t, [t], ["abs", "neg"], t)
        yield from simple("u32", [t], "bfind", ["", "shiftamt"], t)
        yield from simple(t, [t, "count", "count"], "bfe", t)
        yield from simple(t, [t, "count"], ["shr", "szext.clamp", "szext.wrap"], t)
        if t[1:] != "64":
            yield from simple(wide, [t, t], "mul.wide", t)
            yield from simple(wide, [t, t, wide], "mad.wide", t)
        for first, second in (
            ("add", "addc"),
            ("sub", "subc"),
            ("mad.lo", "madc.hi"),
            ("mad.hi", "madc.lo"),
        ):
            extra = ", %c" if "mad" in first else ""
            last = second[:4].replace("mad", "add")
            text = (
                f"{first}.cc.{t} %d, %a, %b{extra}; {second}.cc.{t} %d, %d, %c{extra and ', %a'}; "
                f"{last}.{t} %q, 0, 0;"
            )
            yield Form(text, (t, t), (t, t, t))
    yield from simple(
        "b32", ["b32", "b32"], ["add", "min", "max"], ["", "relu"], ["u16x2", "s16x2"]
    )
    yield from simple(
        "b32", ["b32"] * 3, ["dp4a", "dp2a.lo", "dp2a.hi"], ["u32", "s32"], ["u32", "s32"]
    )


def bit_forms():
    for t in ["pred", *BITS]:
        yield from simple(t, [t, t], ["and", "or", "xor"], t)
        yield from simple(t, [t], ["not", "cnot", "brev", "mov"], t)
    for t in BITS:
        yield from simple("u32", [t], ["popc", "clz"], t)
        yield from simple(t, [t, "count"], ["shl", "shr"], t)
        yield from simple(t, [t, t, "count", "count"], "bfi", t)
    yield from simple("b32", ["b32", "b32", "count"], "shf", ["l", "r"], ["clamp", "wrap"], "b32")
    yield from simple("b32", ["count", "count"], "bmsk", ["clamp", "wrap"], "b32")
    yield from simple(
        "b32", ["b32"] * 3, "prmt.b32", ["", "f4e", "b4e", "rc8", "ecl", "ecr", "rc16"]
    )
    yield Form("sub.s32 %d, %c, 9; fns.b32 %d, %a, %b, %d;", ("b32",), ("b32", "lane", "lane"))
    for table in (0x00, 0x1B, 0x80, 0x96, 0xCA, 0xE8, 0xFF):
        yield Form(f"lop3.b32 %d, %a, %b, %c, {table};", ("b32",), ("b32",) * 3)
    for combine in ("and", "or"):
        yield Form(
            f"lop3.{combine}.b32 %d|%q, %a, %b, %c, 0x80, %e;",
            ("b32", "pred"),
            ("b32", "b32", "b32", "pred"),
        )
    for whole, half in (("b32", "b16"), ("b64", "b32")):
        yield Form(f"mov.{whole} %d, {{%a, %b}};", (whole,), (half, half))
        yield Form(f"mov.{whole} {{%d, %q}}, %a;", (half, half), (whole,))
    yield Form("mov.b64 {%d, _, _, %q}, %a;", ("b16", "b16"), ("b64",))
    yield Form(
        "{ .reg .b128 %t; mov.b128 %t, {%a, %b}; mov.b128 {%q, %d}, %t; }",
        ("b64", "b64"),
        ("b64", "b64"),
    )


def floating_forms():
    for t in FLOATS:
        yield from simple(t, [t, t], ["add", "sub", "mul"], ROUNDINGS, *optional("ftz", "sat"), t)
        yield from simple(
            t,
            [t, t, t],
            ["fma", "mad"],
            ["rn"] if t in HALVES else ROUNDINGS[1:],
            *optional("ftz", "sat", "relu"),
            t,
        )
        yield from simple(t, [t, t], "div", [*ROUNDINGS[1:], "approx", "full"], *optional("ftz"), t)
        yield from simple(t, [t], ["rcp", "sqrt"], [*ROUNDINGS[1:], "approx"], *optional("ftz"), t)
        yield from simple(
            t, [t], ["rsqrt", "sin", "cos", "lg2", "ex2", "tanh"], "approx", *optional("ftz"), t
        )
        yield from simple(t, [t], ["abs", "neg"], *optional("ftz"), t)
        yield from simple(t, [t, t], ["min", "max"], *optional("ftz", "NaN", "xorsign.abs"), t)
        yield from simple(t, [t, t], "copysign", t)
        yield from simple(
            "pred",
            [t],
            "testp",
            ["finite", "infinite", "number", "notanumber", "normal", "subnormal"],
            t,
        )


def comparison_forms():
    for t in [*BITS, *INTEGERS, *FLOATS]:
        yield from simple("pred", [t, t], "setp", COMPARISONS, *optional("ftz"), t)
        for name in spellings("setp", ["ne", "lt", "geu"], ["and", "or", "xor"], t):
            yield Form(f"{name} %d|%q, %a, %b, !%c;", ("pred", "pred"), (t, t, "pred"))
        for result in ("u16", "u32", "s32", "f32", *HALVES):
            yield from simple(
                result, [t, t], "set", ["eq", "gt", "ltu"], *optional("ftz"), result, t
            )
            yield from simple(result, [t, t, "pred"], "set.ne.xor", result, t)
        yield from simple(t, [t, t, "pred"], "selp", t)
        for sign in ("s32", "f32"):
            yield from simple(t, [t, t, sign], "slct", *optional("ftz"), t, sign)


def conversion_forms():
    types = ["u8", "s8", *INTEGERS, "f16", "bf16", "f32", "f64"]
    for to, source in itertools.product(types, types):
        yield from simple(
            to,
            [source],
            "cvt",
            [*ROUNDINGS, "rni", "rzi", "rmi", "rpi"],
            *optional("ftz", "sat"),
            to,
            source,
        )
    for to in (*HALVES, "tf32", "e4m3x2", "e5m2x2"):
        sources = ["f32"] * (2 if to.endswith("x2") else 1)
        yield from simple(
            to, sources, "cvt", ["rn", "rz", "rna"], *optional("relu", "satfinite"), to, "f32"
        )
    for small in ("e4m3x2", "e5m2x2"):
        yield from simple(small, ["f16x2"], "cvt.rn.satfinite", *optional("relu"), small, "f16x2")
        yield from simple("f16x2", ["b16"], "cvt.rn", *optional("relu"), "f16x2", small)
    yield from simple("b32", ["s32", "s32"], "cvt.pack.sat", ["u16", "s16"], "s32")
    yield from simple(
        "b32",
        ["s32", "s32", "b32"],
        "cvt.pack.sat",
        ["u8", "s8", "u4", "s4", "u2", "s2"],
        "s32.b32",
    )
    yield from simple("s64", ["s64"], "cvt", ["s8", "u8", "s16", "u32"], ["s32", "u16"])


def video_forms():
    def forms(names, *operand_lists):
        return [
            Form(f"{name} {operands};", ("b32",), ("b32",) * 3)
            for name in names
            for operands in operand_lists
        ]

    types = ["u32.u32.u32", "s32.s32.s32", "s32.u32.s32", "u32.s32.u32"]
    for name in ("vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr"):
        mode = ["clamp", "wrap"] if "sh" in name else ""
        yield from forms(
            spellings(name, types, ["", "sat"], mode),
            "%d, %a, %b",
            "%d, %a.h1, %b.b2",
            "%d.b1, %a.b3, %b.h0, %c",
            "%d.h1, %a, %b.b0, %c",
            "%d.h0, %a, %b, %c",
            "%d.b3, %a.h0, %b, %c",
        )
        yield from forms(
            spellings(name, types, mode, ["add", "min", "max"]), "%d, %a.h0, %b.b1, %c"
        )
    compared = ["u32.u32", "s32.u32", "s32.s32"]
    yield from forms(
        spellings("vset", compared, COMPARISONS[:6]),
        "%d, %a, %b",
        "%d.h1, %a.b0, %b.h1, %c",
        "%d.b2, %a.b0, %b.h1, %c",
    )
    yield from forms(spellings("vset", compared, "lt", ["add", "max"]), "%d, %a, %b, %c")
    for parts, selected in (
        ("2", "%d.h1, %a.h21, %b.h03, %c"),
        ("4", "%d.b31, %a.b7160, %b.b0532, %c"),
    ):
        names = [name + parts for name in ("vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax")]
        yield from forms(spellings(names, types, ["", "sat", "add"]), "%d, %a, %b, %c", selected)
        yield from forms(
            spellings("vset" + parts, compared, ["eq", "lt", "ge"], ["", "add"]),
            "%d, %a, %b, %c",
            selected,
        )
    products = spellings("vmad", types, *optional("po", "sat"), ["", "shr7", "shr15"])
    yield from forms(
        products,
        "%d, %a.h1, %b.b0, %c",
        "%d, -%a.h0, %b.h1, %c",
        "%d, %a.b2, %b.h0, -%c",
        "%d, %a, %b, %c",
    )


def memory_forms():
    operations = ["add", "add.noftz", "and", "or", "xor", "exch", "cas", "inc", "dec", "min", "max"]
    for space, t in itertools.product(("global", "shared"), [*BITS, *INTEGERS, *FLOATS]):
        cell, bits = f"[%{space}_cell]", f"b{width(t)}"
        before, after = f"st.{space}.{bits} {cell}, %a;", f"ld.volatile.{space}.{bits} %q, {cell};"
        for name in spellings(space, operations, t):
            yield Form(
                f"{before} atom.{name} %d, {cell}, %b{', %c' * ('cas' in name)}; {after}",
                (t, t),
                (t, t, t),
            )
            yield Form(
                f"{before} red.{name} {cell}, %b; {after} mov.{bits} %d, %a;", (t, t), (t, t)
            )
    for space, t in itertools.product(
        ("global", "shared", "local"), ["u8", "s8", "s16", "u16", "s32", "u32"]
    ):
        cell = f"%{space}_cell"
        yield Form(
            (
                f"st.{space}.b64 [{cell}], %a; st.{space}.{t} [{cell}+4], %b; "
                f"ld.{space}.{t} %d, [{cell}]; ld.{space}.b64 %q, [{cell}];"
            ),
            ("b64", "b64"),
            ("b64", "b64"),
        )


def warp_forms():
    for mode, limits in itertools.product(
        ("up", "down", "bfly", "idx"), ("0", "31", "0x1800", "0x181f", "0x1007")
    ):
        for lane in ("%b", "3"):
            yield Form(
                f"shfl.sync.{mode}.b32 %d|%q, %a, {lane}, {limits}, -1;",
                ("b32", "pred"),
                ("b32", "count"),
            )
    for members in ("-1", "%half_warp"):
        for name in ("all.pred", "any.pred", "uni.pred", "ballot.b32"):
            result = name.split(".")[1]
            yield Form(
                f"{{ .reg .pred %t; setp.eq.b32 %t, %a, 0; vote.sync.{name} %d, !%t, {members}; }}",
                (result,),
                ("b32",),
            )
        for t in ("b32", "b64"):
            yield Form(f"match.any.sync.{t} %d, %a, {members};", ("b32",), (t,))
            yield Form(f"match.all.sync.{t} %d|%q, %a, {members};", ("b32", "pred"), (t,))
        for name in spellings(
            "redux.sync", ["add", "min", "max", "and", "or", "xor"], ["u32", "s32", "b32"]
        ):
            yield Form(f"{name} %d, %a, {members};", ("b32",), ("b32",))
    for register in (
        "laneid",
        "lanemask_eq",
        "lanemask_le",
        "lanemask_lt",
        "lanemask_ge",
        "lanemask_gt",
    ):
        yield Form(f"bar.warp.sync -1; mov.u32 %d, %{register};", ("b32",), ())


def all_forms():
    families = (
        integer_forms,
        bit_forms,
        floating_forms,
        comparison_forms,
        conversion_forms,
        video_forms,
        memory_forms,
        warp_forms,
    )
    return list({form.text: form for family in families for form in family()}.values())


def _float_edges(exponent_bits, fraction_bits):
    bias, top = 2 ** (exponent_bits - 1) - 1, 2**exponent_bits - 1
    one, half = 1 << fraction_bits, 1 << (fraction_bits - 1)
    sizes = [
        0,
        1,
        one - 1,
        one,
        (bias - 1) * one,
        bias * one - 1,
        bias * one,
        bias * one + half,
        (bias + 1) * one + half // 2,
    ]
    sizes += [min(bias + 31, top - 2) * one, top * one - 1, top * one]
    return [
        *sizes,
        *(size | 1 << (exponent_bits + fraction_bits) for size in sizes),
        top * one + half,
    ]


def operand_values(kind, slot):
    """Slots 0 and 1 pair every edge value with every other; the rest is seeded noise."""
    seed = int.from_bytes(hashlib.sha256(f"{kind} {slot}".encode()).digest()[:8], "little")
    noise, other = np.random.PCG64(seed).random_raw((2, CASES))
    bits = width(kind)
    if kind in FORMATS:
        exponent_bits, fraction_bits, elements = FORMATS[kind]
        edge = _float_edges(exponent_bits, fraction_bits)
        # Most exponents are near 1, where sums cancel and integers fit;
        # some fractions are short, for ties.
        spread = np.where(other % 3 == 0, 6, min(2**exponent_bits - 2, 130)).astype(np.uint64)
        near = (2 ** (exponent_bits - 1) - 1 - spread // 2 + (other >> 8) % spread) << fraction_bits
        noise = np.where(
            other % 5 == 0,
            noise,
            noise & ~np.uint64((2**exponent_bits - 1) << fraction_bits) | near,
        )
        noise = np.where(
            other % 7 == 0, noise & ~np.uint64(2 ** (fraction_bits // 2 + 1) - 1), noise
        )
        edge = [
            value | edge[i * 7 % len(edge)] << 16 if elements == 2 else value
            for i, value in enumerate(edge)
        ]
    elif kind in ("count", "lane"):
        edge = [0, 1, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255]
        noise %= 70
    else:
        powers = [2**p for p in (7, 8, 15, 16, 24, 31, 32, 53, 63) if p < bits]
        edge = [
            0,
            1,
            2,
            -1,
            -2,
            *powers[-4:],
            *(p - 1 for p in powers[-5:]),
            *(p + 1 for p in powers[-2:]),
            *(-p for p in powers[:3]),
        ]
        noise = np.where(
            other % 2 == 0,
            noise,
            (noise.view(np.int64) >> (other >> 8).view(np.int64) % 64).view(np.uint64),
        )
    table = np.array([value % 2**64 for value in edge], np.uint64)
    pairs = np.arange(len(table) ** 2)
    noise[pairs] = table[
        (pairs // len(table), pairs, pairs // len(table) * 3 + pairs * 5, pairs * 7 // 3)[slot]
        % len(table)
    ]
    return noise & np.uint64(31 if kind == "lane" else 2**bits - 1)


def operand_table():
    return np.array(
        [
            [operand_values("b64" if kind == "divisor" else kind, slot) for slot in range(4)]
            for kind in KINDS
        ]
    )


def _load(name, kind, slot):
    bits = width(kind)
    row = kind if kind in KINDS else f"b{bits}"
    address = f"[%operands+{8 * CASES * (4 * KINDS.index(row) + slot)}]"
    if kind == "pred":
        return f".reg .pred {name}; ld.global.b32 %word, {address}; setp.ne.b32 {name}, %word, 0;"
    code = f".reg .b{bits} {name}; ld.global.b{bits} {name}, {address};"
    if kind.startswith("divisor"):
        code += (
            f" add.s{bits} {name}, {name}, 1; max.u{bits} {name}, {name}, 2; "
            f"sub.s{bits} {name}, {name}, 1;"
        )
    return code


def _statement(form, position):
    parts = [
        _load(f"%{name}", kind, slot)
        for slot, (name, kind) in enumerate(zip("abce", form.sources, strict=False))
    ]
    stores = []
    for index, (name, kind) in enumerate(zip(("%d", "%q"), form.results, strict=False)):
        address = f"[%results+{8 * CASES * (2 * position + index)}]"
        parts.append(f".reg .{'pred' if kind == 'pred' else f'b{width(kind)}'} {name};")
        is_flag = kind == "pred"
        stores.append(
            f"selp.b32 %word, 1, 0, {name}; st.global.b32 {address}, %word;"
            if is_flag
            else f"st.global.b{width(kind)} {address}, {name};"
        )
    return f"{{ {' '.join([*parts, form.text, *stores])} }}"


HEADER = """.version 8.2
.target sm_90
.address_size 64
.visible .entry forms(.param .u64 operands, .param .u64 results, .param .u64 cells) {
.reg .b32 %word, %case, %size, %thread, %block, %shared_cell, %half_warp;
.reg .b64 %operands, %results, %global_cell, %local_cell, %base<3>;
.shared .align 8 .b8 shared_cells[1024];
.local .align 8 .b8 local_cell[8];
mov.u32 %thread, %tid.x; mov.u32 %size, %ntid.x; mov.u32 %block, %ctaid.x;
mad.lo.u32 %case, %block, %size, %thread;
ld.param.u64 %base0, [operands]; mad.wide.u32 %operands, %case, 8, %base0;
ld.param.u64 %base1, [results]; mad.wide.u32 %results, %case, 8, %base1;
ld.param.u64 %base2, [cells]; mad.wide.u32 %global_cell, %case, 8, %base2;
mov.u32 %word, shared_cells; mad.lo.u32 %shared_cell, %thread, 8, %word;
mov.u64 %local_cell, local_cell;
and.b32 %word, %thread, 16; shl.b32 %half_warp, 0xffff, %word;
"""


def ptx_for(forms):
    """A line for each form, after HEADER's."""
    return (
        HEADER + "".join(_statement(form, i % BATCH) + "\n" for i, form in enumerate(forms)) + "}\n"
    )


def _without_nan_payloads(values, kind):
    """The ISA leaves open which NaN an instruction gives."""
    if kind not in FORMATS:
        return values
    exponent_bits, fraction_bits, elements = FORMATS[kind]
    bits = 1 + exponent_bits + fraction_bits
    for shift in range(0, bits * elements, bits):
        is_nan = (
            values >> shift & np.uint64(2 ** (bits - 1) - 1)
            > (2**exponent_bits - 1) << fraction_bits
        )
        values = np.where(is_nan, values | np.uint64((2**bits - 1) << shift), values)
    return values


def run(forms, table, threads=128):
    """Each form's results on the default device, as an array of shape (2, CASES)."""
    results = gp.zeros((len(forms), 2, CASES), dtype=gp.uint64)
    gp.Kernel(ptx_for(forms))(
        gp.asarray(table),
        results,
        gp.zeros(CASES, dtype=gp.uint64),
        grid=CASES // threads,
        block=threads,
    )
    outputs = gp.to_numpy(results)
    for form, output in zip(forms, outputs, strict=True):
        for index, kind in enumerate(form.results):
            output[index] = _without_nan_payloads(output[index], kind)
    return outputs


def batches(forms):
    return [forms[start : start + BATCH] for start in range(0, len(forms), BATCH)]


def digest(data):
    return int.from_bytes(hashlib.sha256(data).digest()[:8], "little")
