"""Random programs of views, aliases and in-place writes give what NumPy gives."""

import random

import gpulib as gp
import numpy as np
import pytest
from oracle import same, sample

SIDE = 12
SHAPES = [(SIDE * SIDE,), (SIDE, SIDE), (3, 4, SIDE), (SIDE, 2, 6), (4, 36)]


def random_view(rng, shape, wanted):
    """A function that takes a view of the wanted shape out of an array of this shape."""
    key = []
    for extent, count in zip(shape, wanted, strict=True):
        step = rng.choice([s for s in (1, 1, 1, -1, 2, -3) if abs(s) * (count - 1) < extent])
        low = rng.randrange(extent - abs(step) * (count - 1))
        high = low + abs(step) * (count - 1)
        key.append(
            slice(low, high + 1, step) if step > 0 else slice(high, low - 1 if low else None, step)
        )
    return lambda x: x[tuple(key)]


def random_step(rng, names):
    """A function of (namespace, variables) that changes the variables, which are all square."""
    target, first, second = (rng.choice(names) for _ in range(3))
    size = rng.choice([(SIDE, SIDE), (rng.randint(1, SIDE), rng.randint(1, SIDE))])
    left, right, place = (random_view(rng, (SIDE, SIDE), size) for _ in range(3))
    line = random_view(rng, (SIDE, SIDE), rng.choice([(1, SIDE), (SIDE, 1), (1, 1)]))
    shape, number, axis = rng.choice(SHAPES), rng.randint(-3, 3), rng.randrange(2)
    operation = rng.choice(["add", "subtract", "multiply", "maximum", "bitwise_xor"])

    def combine(xp, v):
        v[target] = getattr(xp, operation)(v[first], v[second])

    def broadcast(xp, v):
        v[target] = v[first] * number + line(v[second])

    def alias(xp, v):
        v[target] = v[first].T if axis else v[first][::-1]

    def reshape(xp, v):
        turned = xp.reshape(v[first] + 1, shape).T + number
        v[target] = xp.reshape(turned, (SIDE, SIDE)) + 0

    def assign(xp, v):
        place(v[target])[...] = left(v[first]) - right(v[second])

    def copy_view(xp, v):
        place(v[target])[...] = left(v[first])

    def update(xp, v):
        view = place(v[target])
        view += left(v[first])

    def reduce(xp, v):
        v[target] = v[first] - xp.sum(v[second] * 3, axis=axis, keepdims=True, dtype=xp.int32)

    def gather(xp, v):
        v[target] = xp.take(v[first], v[second][0] % SIDE, axis=axis)

    def scatter(xp, v):
        v[target][v[second][0] % SIDE] = v[first] + 0

    def roll(xp, v):
        v[target] = xp.roll(xp.reshape(v[first], shape), number, axis=-axis).reshape(SIDE, SIDE)

    def look(xp, v):
        int(v[target][1, 2])

    return rng.choice(
        [
            combine,
            combine,
            broadcast,
            alias,
            reshape,
            assign,
            copy_view,
            update,
            reduce,
            gather,
            scatter,
            roll,
            look,
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_random_program(seed):
    rng = random.Random(seed)
    expected = {name: sample((SIDE, SIDE), "int32", seed + i) for i, name in enumerate("abcd")}
    actual = {name: gp.asarray(value) for name, value in expected.items()}
    for _ in range(25):
        step = random_step(rng, "abcd")
        step(np, expected)
        step(gp, actual)
    for name, value in expected.items():
        same(actual[name], value)
