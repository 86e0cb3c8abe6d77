"""Every operation of the table, on edge and ordinary values, against NumPy or Python's math."""

import itertools
import math

import gpulib as gp
import numpy as np
import pytest
from oracle import ALL, FLOATS, INTEGERS, edges, same, sample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def from_math(function, at_pole):
    def one(x):
        try:
            return function(x)
        except OverflowError:
            return math.copysign(math.inf, x if abs(x) < 1 else 1)
        except ValueError:
            return at_pole(x)

    return np.vectorize(one, otypes=[float])


def truncated_quotient(x, y):
    if x.dtype.kind == "f":
        return np.trunc(x / y)
    return np.floor_divide(x - np.fmod(x, y), y)


def floored_quotient(x, y):
    """The standard, unlike NumPy, gives the plain quotient when an operand is infinite."""
    return np.where(np.isinf(x) | np.isinf(y), x / y, x // y) if x.dtype.kind == "f" else x // y


def power(x, y):
    if x.dtype.kind != "i":
        return np.power(x, y)
    return np.where(
        y < 0, np.where(np.abs(x) == 1, np.power(x, y & 1), 0), np.power(x, np.maximum(y, 0))
    )


def complex_of(x, y):
    result = np.empty(np.broadcast_shapes(x.shape, y.shape), np.result_type(x, np.complex64))
    result.real, result.imag = x, y
    return result


def half_away(x):
    if x.dtype.kind == "c":
        return complex_of(half_away(x.real), half_away(x.imag))
    return (
        np.where(np.abs(np.modf(x)[0]) == 0.5, np.trunc(x) + np.sign(x), np.rint(x))
        if x.dtype.kind == "f"
        else x
    )


def by_parts(function):
    def apply(x):
        if x.dtype.kind == "c":
            return complex_of(function(x.real), function(x.imag))
        return function(x) if x.dtype.kind == "f" else x

    return apply


ORACLES = {
    "erf": from_math(math.erf, None),
    "erfc": from_math(math.erfc, None),
    "lgamma": from_math(
        lambda x: abs(math.lgamma(x)) if abs(x) > 1e300 else math.lgamma(x), lambda x: math.inf
    ),
    "tgamma": from_math(math.gamma, lambda x: math.copysign(math.inf, x) if x == 0 else math.nan),
    "trunc_divide": truncated_quotient,
    "floor_divide": floored_quotient,
    "pow": power,
    "make_complex": complex_of,
    "round_half_away": half_away,
    "round": by_parts(np.rint),
    "floor": by_parts(np.floor),
    "ceil": by_parts(np.ceil),
    "trunc": by_parts(np.trunc),
    "conj": lambda x: np.conj(x).astype(x.dtype),
}
UNARY_MATHS = (
    "sqrt cbrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh "
    "tanh asinh acosh atanh erf erfc lgamma tgamma"
)
MATHS = {*UNARY_MATHS.split(), "pow", "atan2", "hypot", "logaddexp"}
CONVERTS_TO_FLOAT = (MATHS - {"pow"}) | {
    "reciprocal",
    "signbit",
    "copysign",
    "nextafter",
    "make_complex",
}
NAMES = [name for name in dir(gp._core.elementwise) if not name.startswith("_")]


def is_defined(name, dtype):
    kind = np.dtype(dtype).kind
    if name.startswith("bitwise"):
        return kind in ("iu" if "shift" in name else "biu")
    if name in ("floor_divide", "remainder", "trunc_divide", "fmod"):
        return kind in "iuf"
    if kind == "b":
        return name not in ("negative", "positive", "sign", "square", "subtract", "pow")
    unordered = (
        "cbrt erf erfc lgamma tgamma signbit atan2 hypot copysign nextafter logaddexp make_complex"
    )
    return kind != "c" or not (
        name in unordered.split()
        or name.startswith(("less", "greater", "minimum", "maximum", "fm"))
    )


def expected_of(name, operands):
    """Computed in double precision where gpulib's result is not meant to be exact."""
    oracle = ORACLES.get(name) or getattr(np, name)
    dtype = operands[0].dtype
    if name in CONVERTS_TO_FLOAT:
        dtype = np.result_type(dtype, np.float32)
    if name not in MATHS or dtype.kind not in "fc":
        return np.asarray(oracle(*(x.astype(dtype) for x in operands)))
    return oracle(*(x.astype(np.result_type(dtype, np.float64)) for x in operands)).astype(dtype)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "int64", "uint64", *ALL[-4:]])
@pytest.mark.parametrize("name", NAMES)
def test_against_the_oracle(name, dtype):
    function = getattr(gp, name)
    values = np.concatenate([edges(dtype), sample(37, dtype)])
    operands = [values[:, None], values] if "x2" in function.__doc__ else [values]
    if not is_defined(name, dtype):
        with pytest.raises(TypeError, match=f"{name} is not defined for {dtype}"):
            function(*map(gp.asarray, operands))
        return
    actual, expected = function(*map(gp.asarray, operands)), expected_of(name, operands)
    is_complex = values.dtype.kind == "c"
    if is_complex and name in ("pow", "divide", "reciprocal"):
        # Libraries disagree on which parts are infinite or NaN at a pole.
        ordinary = np.isfinite(expected) & (np.abs(expected) > 1e-30)
        same(actual[gp.asarray(ordinary)], expected[ordinary], 1000 if name == "pow" else 4)
    elif expected.dtype.kind in "fc" and (name in MATHS or is_complex):
        cancels = name in ("lgamma", "logaddexp") or is_complex
        same(
            actual,
            expected,
            10 if name in ("tgamma", "erfc", "lgamma") or is_complex else 4,
            4 * np.finfo(expected.dtype).eps * cancels,
        )
    else:
        same(actual, expected, 1 if name == "floor_divide" and dtype in FLOATS else 0)
        if expected.dtype.kind == "f" and name not in (
            "sign",
            "minimum",
            "maximum",
            "fmin",
            "fmax",
        ):
            numbers = ~np.isnan(expected)
            np.testing.assert_array_equal(
                np.signbit(gp.to_numpy(actual))[numbers], np.signbit(expected)[numbers]
            )


def saturated(value, dtype):
    limits = np.iinfo(dtype)
    return 0 if math.isnan(value) else int(min(max(value, limits.min), limits.max))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("source", ALL)
def test_casts(source):
    values = edges(source)
    for target in ALL:
        if values.dtype.kind in "fc" and target in INTEGERS:
            expected = np.array([saturated(float(value.real), target) for value in values], target)
        else:
            expected = values.astype(target)
        same(gp.astype(gp.asarray(values), target), expected)


def test_promotion_is_numpys():
    for first, second in itertools.product(ALL, [*ALL, True, 1, 1.0, 1j]):
        other = gp.ones(1, dtype=second) if isinstance(second, str) else second
        assert (gp.ones(1, dtype=first) * other).dtype == np.result_type(first, second)


def test_scalars():
    x = sample(9, "float32")
    same(2.1 - gp.asarray(x) * 0.1, 2.1 - x * 0.1)
    same(gp.asarray(x) * np.float64(0.1), x * np.float64(0.1))
    same(gp.asarray(x) + 10**30, x + 10**30)
    for exponent in (-1, 0, 0.5, 1, 2, 3, 4, 2.5):
        same(
            gp.asarray(edges("float64")) ** exponent,
            [np.power(v, [exponent, 1])[0] for v in edges("float64")],
            4,
        )
    with pytest.raises(OverflowError, match="300 is out of range for int8"):
        gp.ones(1, dtype=gp.int8) + 300


def test_integers_of_any_types_compare_exactly():
    signed, unsigned = edges("int64")[:, None], edges("uint64")
    for name in ("less", "greater_equal", "equal"):
        same(
            getattr(gp, name)(gp.asarray(signed), gp.asarray(unsigned)),
            getattr(np, name)(signed, unsigned),
        )
    same(gp.asarray(edges("uint8")) > -1, edges("uint8") > -1)


def test_float32_sines_are_accurate_for_every_size_of_angle():
    rng = np.random.default_rng(0)
    anywhere = rng.integers(0, 0x7F800000, 200_000, np.uint32).view(np.float32)
    near_zeros = (np.arange(1, 200_000) * (np.pi / 2)).astype(np.float32)
    angles = np.concatenate([anywhere, -anywhere, near_zeros, -near_zeros])
    for name in ("sin", "cos"):
        exact = getattr(np, name)(angles.astype(float))
        given = gp.to_numpy(getattr(gp, name)(gp.asarray(angles)))
        errors = np.abs(given - exact) / np.spacing(np.abs(exact).astype(np.float32))
        assert errors.max() <= (3.5 if str(gp.zeros(1).device).startswith("cpu") else 2)
    special = gp.to_numpy(gp.sin(gp.asarray([-0.0, 0, np.inf, -np.inf, np.nan], dtype=gp.float32)))
    assert str(special.tolist()) == "[-0.0, 0.0, nan, nan, nan]"


@pytest.mark.backends("cpu")
def test_float32_powers_are_within_an_ulp_over_the_whole_range():
    rng = np.random.default_rng(0)
    base = np.exp2(rng.uniform(-1, 1, 100_000) * rng.choice([1e-5, 1, 140], 100_000).clip(max=127))
    base = base.astype(np.float32)[np.abs(base - 1) > 1e-6]
    exponent = (rng.uniform(-149, 127.9, base.size) / np.log2(base, dtype=float)).astype(np.float32)
    exact = base.astype(float) ** exponent.astype(float)
    given = gp.to_numpy(gp.asarray(base) ** gp.asarray(exponent))
    assert np.max(np.abs(given - exact) / np.spacing(exact.astype(np.float32))) <= 1
