"""Fill (batch, n, columns) arrays with random draws, from one stream per replication and column."""

import numpy as np

from simlab.kernels.elementary import exp, exp_minus, log
from simlab.kernels.jit import Array, In3, Key, Out3, inline, kernel
from simlab.kernels.lanes import Pack, any_lane, count_tiles, sqrt, where, widen
from simlab.kernels.memory import SHORT, load, short_list, store
from simlab.kernels.streams import (
    direction,
    next_polar,
    next_uniform,
    normals,
    open_streams,
    resume,
)

NO_MEAN = np.empty((0, 0, 0))


@kernel
def uniform(out: Out3, key: Key, start: int) -> None:
    for column in range(out.shape[2]):
        for tile in range(count_tiles(out)):
            state = open_streams(key, start, tile, column)
            for i in range(out.shape[1]):
                state, value = next_uniform(state)
                store(out, (tile, i, column), value)


def normal(out: Array, key: Key, start: int, mean: Array, sd: float) -> None:
    """Draw independent normals around `mean`, which is of their shape or else `NO_MEAN`."""
    _autoregressive(out, key, start, mean, sd, 0.0, sd)


def gaussian(out: Array, key: Key, start: int, first_sd: float, rho: float, step_sd: float) -> None:
    """Draw x[i] = rho x[i-1] + a normal step, from the same normals as `normal`."""
    _autoregressive(out, key, start, NO_MEAN, first_sd, rho, step_sd)


@kernel
def _autoregressive(
    out: Out3, key: Key, start: int, mean: In3, first_sd: float, rho: float, step_sd: float
) -> None:
    n, squares, turns = out.shape[1], short_list(), short_list()
    for column in range(out.shape[2]):
        for tile in range(count_tiles(out)):
            state = open_streams(key, start, tile, column)
            previous, sd = widen(0.0), widen(first_sd)
            for top in range(0, n, 2 * SHORT):
                pairs = min(SHORT, (n - top + 1) // 2)
                state = next_polar(state, squares, turns, pairs)
                for pair in range(pairs):
                    a, b = normals(squares[pair], turns[pair])
                    a, b, sd, i = sd * a, step_sd * b, step_sd, top + 2 * pair
                    if rho:
                        a += rho * previous
                        previous = b = b + rho * a
                    _add_mean(out, (tile, i, column), mean, a)
                    if i + 1 < n:
                        _add_mean(out, (tile, i + 1, column), mean, b)


@inline
def _add_mean(out: Array, index: tuple[int, int, int], mean: Array, value: Pack) -> None:
    store(out, index, load(mean, index) + value if mean.size else value)


@kernel
def lognormal_sum(out: Out3, key: Key, start: int, terms: int, sigma: float) -> None:
    evens, odds = short_list(), short_list()
    for column in range(out.shape[2]):
        for tile in range(count_tiles(out)):
            state = open_streams(key, start, tile, column)
            for i in range(out.shape[1]):
                total = widen(0.0)
                for top in range(0, terms, 2 * SHORT):
                    count = min(2 * SHORT, terms - top)
                    state = next_polar(state, evens, odds, (count + 1) // 2)
                    for pair in range((count + 1) // 2):
                        evens[pair], odds[pair] = normals(evens[pair], odds[pair])
                    for term in range(count):
                        total += exp(sigma * (odds if term & 1 else evens)[term >> 1])
                store(out, (tile, i, column), total)


@kernel
def student_t(out: Out3, key: Key, start: int, df: float) -> None:
    """Draw one coordinate of a bivariate t, whose radius has a closed-form inverse."""
    n, squares, turns = out.shape[1], short_list(), short_list()
    for column in range(out.shape[2]):
        for tile in range(count_tiles(out)):
            state = open_streams(key, start, tile, column)
            for top in range(0, n, SHORT):
                count = min(SHORT, n - top)
                state = next_polar(state, squares, turns, count)
                for i in range(count):
                    squares[i] = df * exp_minus(1 / df * squares[i], 1.0)
                for i in range(count):
                    store(out, (tile, top + i, column), sqrt(squares[i]) * direction(turns[i])[0])


@kernel
def chi_square(out: Out3, key: Key, start: int, df: float) -> None:
    """Draw twice a gamma variate, by Marsaglia and Tsang's rejection method."""
    small = df < 2  # a shape below 1 is drawn one higher and then shrunk
    d = df / 2 + small - 1 / 3
    c, squares, turns = 1 / sqrt(widen(9 * d)), short_list(), short_list()
    for column in range(out.shape[2]):
        for tile in range(count_tiles(out)):
            state = open_streams(key, start, tile, column)
            for i in range(out.shape[1]):
                cube = widen(-1.0)
                while any_lane(cube < 0.0):
                    pending = cube < 0.0
                    moved, u = next_uniform(next_polar(state, squares, turns, 1))
                    z = normals(squares[0], turns[0])[0]
                    state = resume(pending, moved, state)
                    w = c * z
                    v, least = (1.0 + w) * (1.0 + w) * (1.0 + w), where(w < 0.0, 1.0 + w, 1.0)
                    # This squeeze nearly always spares the logarithms. It follows from
                    # log(u) <= u - 1, and the remainder of log(1 + w) after three terms.
                    accepted = (1.0 - u) * least > 0.75 * d * (w * w) * (w * w)
                    if any_lane(pending & ~accepted):
                        accepted |= (v > 0.0) & (log(u) < 0.5 * z * z + d * (1.0 - v + log(v)))
                    cube = where(pending & accepted, v, cube)
                if small:
                    state, u = next_uniform(state)
                    cube *= exp(2 / df * log(u))
                store(out, (tile, i, column), 2 * d * cube)
