"""A traced function gives NumPy's numbers, or is refused. NumPy is the reference throughout."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from simlab import Generator
from simlab.kernels.lanes import WIDTH
from simlab.tracing.compiling import compiled
from simlab.tracing.tape import Untraceable

N, START, COUNT = 6, 1003, 45
EDGES = np.array([0, -0.0, 1, -1, 2.5, 5e-324, 1e-310, 1e308, -800, np.inf, -np.inf, np.nan])
MATRIX = np.arange(18.0).reshape(N, 3) - 7


def on_draws(function, rng):
    return function(rng.normal(N), rng.normal(N))


def program(function, tiles=1, budget=10**5):
    def traced(start):
        (rng := Generator(1, tiles * WIDTH)).start = start
        return on_draws(function, rng)

    return compiled(traced, tiles * WIDTH, budget)


@np.errstate(all="ignore")
def assert_as_numpy(function, tiles=1, atol=1e-13):
    expected = on_draws(function, Generator(1, COUNT, start=START))
    found = program(function, tiles)(START, COUNT)
    np.testing.assert_allclose(found, expected, 1e-13, atol, strict=True)


def edges(x):
    return x[:, :1] * 0 + EDGES


UNARY = [np.exp, np.log, np.sqrt, np.abs, np.floor, np.ceil, np.negative, np.square, np.isnan]
UNARY += [np.isfinite, np.logical_not, np.nan_to_num, special.expit, np.tanh]
BINARY = [np.add, np.subtract, np.multiply, np.maximum, np.minimum, np.less, np.less_equal]
BINARY += [np.greater, np.greater_equal, np.equal, np.not_equal, np.logical_and, np.logical_or]


@pytest.mark.parametrize("function", UNARY)
def test_a_function_of_extreme_values(function):
    assert_as_numpy(lambda x, _: function(edges(x)), atol=0)


@pytest.mark.parametrize("function", BINARY)
def test_a_function_of_two_extreme_values_or_two_flags(function):
    assert_as_numpy(lambda x, y: function(edges(x)[..., None], edges(y)[:, None]), atol=0)
    assert_as_numpy(lambda x, y: function(x > 0, 1 * (y > 0) if function is np.subtract else y > 0))


def written_through_views(x, y):
    kept, view, picked = x.copy(), x[:, ::2], x[:, [0, 1]]
    view *= 2
    picked += 100  # a copy, which leaves x alone
    y[y < 0] = 0.5
    out = np.empty_like(x)
    out[:, :3], out[:, 3:] = kept[:, 3:], 7
    return np.concatenate([x, y, out, picked], axis=1)


CASES = {
    "views": written_through_views,
    "powers": lambda x, y: x**3 + x**-2 + abs(y) ** 1.5 + abs(x) ** 0.3 + 2**y + x**0,
    "drawn power": lambda x, y: (x * (x > 0)) ** (y * (y > 0)),
    "counts": lambda x, y: (x > y).sum(-1) * 2 + np.count_nonzero(x > 1, axis=1),
    "rounding": lambda x, _: (3 * x).astype(int),
    "events": lambda x, y: (x > 1).any(axis=1) | ~(y > -1).all(-1) & (x[:, 0] > 0),
    "moments": lambda x, y: (x - x.mean(-1, keepdims=True)) / y.std(axis=1, ddof=1)[:, None],
    "extremes": lambda x, y: x.max(axis=-1) - np.min(np.stack([x, y], 2), axis=(1, 2)),
    "running": lambda x, _: np.diff(np.cumsum(x, axis=1) ** 2, axis=1).clip(-1, 2),
    "products": lambda x, y: x @ MATRIX + (MATRIX.T @ y.T).T + np.vecdot(x, y)[:, None],
    "outer": lambda x, y: np.einsum("bii->b", x[..., None] @ y[:, None]),
    "three factors": lambda x, y: np.einsum("...i,ij,...i", x, MATRIX, y),
    "tensor": lambda x, _: np.tensordot(MATRIX.T, x.T, 1).T,
    "runs": lambda x, _: np.add.reduceat(x, [1, 2, 5], axis=1),
    "norm": lambda x, _: np.linalg.norm(np.pad(x, [(0, 0), (1, 2)]), axis=1),
    "deferred": lambda x, y: 2 * special.stdtr(5, -abs(x))[:, 1] < np.sin(y[:, 0]),
    "nothing": lambda x, y: np.hstack([x[:, :0] + 1, x[:, :1] * 3, y[:, :1] - 5]),
    "constant": lambda x, _: np.ones(len(x)),
}


@pytest.mark.parametrize("tiles", [1, 3])
@pytest.mark.parametrize("name", CASES)
def test_what_trials_write(name, tiles):
    assert_as_numpy(CASES[name], tiles)


STEPS = [
    np.add, np.subtract, np.multiply, np.maximum,
    lambda a, b: np.where(a > b, a, 0.5),
    lambda a, b: a[:, ::-1] - b.mean(axis=1, keepdims=True),
    lambda a, b: np.hstack([a[:, 2:], b[:, :2]]),
    lambda a, b: np.add(a, b.cumsum(axis=1) / 4, out=a),
]  # fmt: skip


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 9), st.integers(0, 9)), max_size=9)
)
def test_a_value_survives_while_others_take_the_memory_of_dead_ones(steps):
    def function(*made):
        for step, a, b in steps:
            made += (step(made[a % len(made)], made[b % len(made)]),)
        return np.stack([made[0], made[len(made) // 2], made[-1]], -1)

    assert_as_numpy(function, tiles=2, atol=1e-9)


REFUSED = {
    "an if": lambda x, _: x if x[0, 0] > 0 else -x,
    "a plain array": lambda x, _: np.asarray(x) > 3,
    "text": lambda x, _: f"{x}",
    "another function": lambda x, _: np.median(x, axis=1),
    "a drawn index": lambda x, _: MATRIX[(x > 0).sum(-1) // 2],
    "the batch's mean": lambda x, _: x - x.mean(axis=0),
    "another order": lambda x, y: x + y[::-1],
    "a number for each": lambda x, _: x + np.arange(len(x))[:, None],
    "unset values": lambda x, _: np.empty_like(x) + x,
    "single precision": lambda x, _: x.astype(np.float32),
    "a large product": lambda x, _: x @ np.ones((N, 10**5)),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_a_tape_cannot_hold_is_refused(name):
    with pytest.raises(Untraceable):
        program(REFUSED[name])


def test_a_batch_with_a_rare_value_is_left_to_numpy():
    run = program(lambda x, _: x * 0 if (x > 3).any() else x)
    rare = (Generator(1, 100 * WIDTH).normal(N) > 3).reshape(100, -1).any(axis=1)
    assert [run(tile * WIDTH, WIDTH) is None for tile in range(100)] == rare.tolist()
    assert 0 < rare.sum() < 100
