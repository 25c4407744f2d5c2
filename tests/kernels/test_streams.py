"""The random streams and the elementary functions behind them."""

import numpy as np
import pytest
from helpers import Z
from scipy import special, stats

import simlab
from simlab.generate.generator import _key
from simlab.kernels import elementary
from simlab.kernels.jit import In1, Out2, kernel
from simlab.kernels.lanes import count_tiles
from simlab.kernels.memory import empty, load, store


def mix(word):
    word %= 2**64
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def numpy_words(seed, replication, column, count):
    key = _key(seed, 0, False).tolist()
    a = mix(replication + key[0])
    b = mix(a + column + key[1])
    bits = np.random.SFC64()
    bits.state = bits.state | {"state": {"state": np.array([a, b, mix(b + key[2]), 1], np.uint64)}}
    return bits.random_raw(12 + count)[12:]


def to_unit(words):
    return ((words >> 12) + 0.5) / 2**52


@pytest.mark.parametrize(("replication", "column"), [(0, 0), (37, 1), (10**11, 2)])
def test_streams_are_numpys_sfc64(replication, column):
    ours = simlab.Generator(5, 3, start=replication).uniform((500, 3))[0, :, column]
    assert np.array_equal(ours, to_unit(numpy_words(5, replication, column, 500)))


def box_muller(word, turn):
    radius, angle = np.sqrt(-2 * np.log(to_unit(word))), (to_unit(turn) - 0.5) * np.pi / 2
    pair = np.array([np.where(turn & 1, -1, 1) * np.cos(angle), np.sin(angle)])
    return radius * np.where(turn & 2, pair[::-1], pair)


@pytest.mark.parametrize("n", [1, 33, 2000])
def test_normals_are_the_box_muller_transform_of_those_streams(n):
    expected = box_muller(*numpy_words(5, 0, 0, 2000).reshape(-1, 2).T).T.ravel()
    np.testing.assert_allclose(simlab.Generator(5).normal(n)[0], expected[:n], atol=4e-15)


@pytest.mark.parametrize("df", [2, 5, 100])
def test_chi_squares_are_those_that_marsaglia_and_tsangs_exact_test_accepts(df):
    word, turn, last = numpy_words(5, 0, 0, 66_000).reshape(-1, 3).T
    z, d = box_muller(word, turn)[0], df / 2 - 1 / 3
    v = np.maximum(1 + z / np.sqrt(9 * d), 1e-99) ** 3
    expected = 2 * d * v[np.log(to_unit(last)) < z**2 / 2 + d * (1 - v + np.log(v))]
    ours = simlab.Generator(5).chi_square(20_000, df=df)[0]
    np.testing.assert_allclose(ours, expected[:20_000], rtol=1e-10)


def evaluate(out: Out2, x: In1) -> None:
    for tile in range(count_tiles(out)):
        value = load(x, (tile,))
        store(out, (tile, 0), elementary.exp(value))
        store(out, (tile, 1), elementary.exp_minus(value, 1.0))
        store(out, (tile, 2), elementary.log(value))
        store(out, (tile, 3), elementary.sin_cos(value)[0])
        store(out, (tile, 4), elementary.sin_cos(value)[1])


compiled = kernel(evaluate)
UNIT = np.random.default_rng(0).random(200_000)


@pytest.mark.parametrize(
    ("column", "exact", "x", "ulps"),
    [
        (0, np.exp, 1400 * UNIT - 700, 2),
        (1, np.expm1, np.exp(30 * UNIT - 28), 4),
        (2, np.log, UNIT, 2),
        (2, np.log, np.exp(1400 * UNIT - 700), 2),
        (2, np.log, 1 - UNIT**8 / 2, 2),
        (3, np.sin, (UNIT - 0.5) * np.pi / 2, 2),
        (4, np.cos, (UNIT - 0.5) * np.pi / 2, 2),
    ],
)
def test_elementary_functions_are_good_to_a_few_ulps(column, exact, x, ulps):
    out = empty(len(x), 5)
    compiled(out, x)
    np.testing.assert_array_max_ulp(out[:, column], exact(x), ulps)


def test_exp_saturates():
    out = empty(5, 5)
    compiled(out, np.array([-1e300, -720, 720, np.inf, np.nan]))
    np.testing.assert_array_equal(out[:, 0], [0, 0, np.inf, np.inf, np.nan])


def test_normal_tails_out_to_five_sds():
    cuts = [1, 2, 3, 4, 5]

    def trial(rng):
        return {"z": simlab.Histogram(rng.normal(1000), -5, 5, 10)}

    bins = simlab.simulate(trial, reps=200_000, seed=1).histogram("z")
    for cut in cuts:
        expected = bins.total * special.ndtr(-cut)
        for share in bins.cdf[5 - cut], 1 - bins.cdf[5 + cut]:
            assert abs(share * bins.total - expected) < Z * np.sqrt(expected)


def neighbours(kind):
    rng = simlab.Generator(11, 2001)
    z = rng.normal((500, 2))
    a = z[..., 0]
    return {
        "values": (a[:, :-1], a[:, 1:]),
        "replications": (a[:-1], a[1:]),
        "columns": (a, z[..., 1]),
        "calls": (a, rng.normal(500)),
        "seeds": (a, simlab.Generator(12, 2001).normal(500)),
        "fixed": (simlab.Generator(11).normal(10**6), simlab.Generator(11).fixed.normal(10**6)),
        "first values": np.split(simlab.Generator(11, 2 * 10**6).normal().reshape(-1, 2), 2, 1),
    }[kind]


def independence_p(a, b):
    cells = [(special.ndtr(each.ravel()) * 16).astype(int) for each in (a, b)]
    return stats.chisquare(np.bincount(16 * cells[0] + cells[1], minlength=256)).pvalue


@pytest.mark.parametrize(
    "kind", ["values", "replications", "columns", "calls", "seeds", "fixed", "first values"]
)
def test_neighbours_are_independent(kind):
    assert independence_p(*neighbours(kind)) > 1e-5


def test_the_independence_check_sees_a_correlation_of_two_percent():
    a, b = neighbours("calls")
    assert independence_p(a, (b + 0.02 * a) / np.hypot(1, 0.02)) < 1e-5
