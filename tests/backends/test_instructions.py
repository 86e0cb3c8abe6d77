"""Each instruction form gives what a GPU gave. record_instructions.py makes the record."""

import instruction_forms as forms
import numpy as np
import pytest

pytestmark = pytest.mark.backends("cpu")


def as_real(bits, kind):
    """One row for each element of a packed type."""
    if kind in ("f32", "f64"):
        return (
            bits.astype(f"u{forms.width(kind) // 8}")
            .view(f"f{forms.width(kind) // 8}")
            .astype(float)[None]
        )
    halves = np.stack([bits & 0xFFFF, bits >> 16][: forms.FORMATS[kind][2]])
    single = (halves << 16).astype(np.uint32).view(np.float32)
    return (single if kind.startswith("bf") else halves.astype(np.uint16).view(np.float16)).astype(
        float
    )


def allowed_error(form, x, result):
    """The ISA's bound, plus our own rounding. It is NaN where the ISA gives none."""
    name, kind = form.text.split(".")[0], form.results[0]
    exponent_bits, fraction_bits, _ = forms.FORMATS[kind]
    if kind == "f64" and ".ftz" in form.text:
        fraction_bits = 20  # only the upper word is computed
    smallest_normal = 2.0 ** (2 - 2 ** (exponent_bits - 1))
    ulp = np.maximum(np.abs(result), smallest_normal) * 2.0**-fraction_bits
    if name in ("sin", "cos"):
        return (
            np.where(
                np.abs(x) <= 2 * np.pi,
                2**-20.5,
                np.where(np.abs(x) <= 100 * np.pi, 2**-14.7, np.nan),
            )
            + ulp
        )
    if name == "lg2":
        return 2**-22 * np.maximum(np.abs(result), 1) + ulp
    if name == "tanh" and kind == "f32":
        return 2**-11 * np.abs(result) + ulp
    # A result beside the smallest normal number may be flushed on one side only.
    return 3 * ulp + smallest_normal * (".ftz" in form.text) * (
        np.abs(result) < 2 * smallest_normal
    )


def is_close(form, table, actual, recorded):
    kind = form.results[0]
    x, ours, theirs = (
        as_real(bits, kind) for bits in (table[forms.KINDS.index(kind), 0], actual, recorded)
    )
    bound = allowed_error(form, x, theirs)
    return np.all(
        (ours == theirs)
        | (np.isnan(ours) & np.isnan(theirs))
        | (np.abs(ours - theirs) <= bound)
        | (np.isnan(bound) & np.isfinite(theirs))
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("threads", [128, 1], ids=["vectors", "scalars"])
def test_against_the_record(root, threads):
    record, table = np.load(root / "tests/data/instructions.npz"), forms.operand_table()
    known = {forms.digest(form.text.encode()): form for form in forms.all_forms()}
    recorded = [known[key] for key in record["forms"].tolist()]
    digests = dict(zip(recorded, record["digests"].tolist(), strict=True))
    approximate = dict(
        zip([form for form in recorded if form.is_approximate], record["approximate"], strict=True)
    )

    wrong = []
    for batch in forms.batches([form for form in recorded if threads > 1 or not form.needs_warp]):
        for form, result in zip(batch, forms.run(batch, table, threads), strict=True):
            is_right = (
                is_close(form, table, result[0], approximate[form])
                if form.is_approximate
                else forms.digest(result.tobytes()) == digests[form]
            )
            wrong += [] if is_right else [form.text]
    assert len(recorded) > 2500
    assert wrong == []
