"""Fill (batch, n, columns) arrays with random draws, from one stream per replication and column."""

import numpy as np

from simlab.kernels.elementary import exp, exp_minus, log
from simlab.kernels.jit import Array, In3, Key, Out3, inline, kernel
from simlab.kernels.lanes import Pack, any_lane, count_tiles, sqrt, where, widen
from simlab.kernels.memory import load, store
from simlab.kernels.streams import next_direction, next_normals, next_uniform, open_streams, resume

NO_MEAN = np.empty((0, 0, 0))


@kernel
def uniform(out: Out3, key: Key, start: int) -> None:
    for column in range(out.shape[2]):
        for tile in range(count_tiles(out)):
            state = open_streams(key, start, tile, column)
            for i in range(out.shape[1]):
                state, value = next_uniform(state)
                store(out, (tile, i, column), value)


@inline
def _plus(mean: Array, index: tuple[int, int, int], sd: float, z: Pack) -> Pack:
    return load(mean, index) + sd * z if mean.size else sd * z


@kernel
def normal(out: Out3, key: Key, start: int, mean: In3, sd: float) -> None:
    n = out.shape[1]
    for column in range(out.shape[2]):
        for tile in range(count_tiles(out)):
            state = open_streams(key, start, tile, column)
            for i in range(0, n, 2):
                state, a, b = next_normals(state)
                store(out, (tile, i, column), _plus(mean, (tile, i, column), sd, a))
                if i + 1 < n:
                    store(out, (tile, i + 1, column), _plus(mean, (tile, i + 1, column), sd, b))


@kernel
def gaussian(out: Out3, key: Key, start: int, first_sd: float, rho: float, step_sd: float) -> None:
    """Draw x[i] = rho x[i-1] + a normal step, from the same normals as `normal`."""
    if rho == 0.0:
        normal(out, key, start, out[:0], step_sd)
        return
    n = out.shape[1]
    for column in range(out.shape[2]):
        for tile in range(count_tiles(out)):
            state = open_streams(key, start, tile, column)
            value, sd = widen(0.0), first_sd
            for i in range(0, n, 2):
                state, a, b = next_normals(state)
                value, sd = rho * value + sd * a, step_sd
                store(out, (tile, i, column), value)
                value = rho * value + sd * b
                if i + 1 < n:
                    store(out, (tile, i + 1, column), value)


@kernel
def lognormal_sum(out: Out3, key: Key, start: int, terms: int, sigma: float) -> None:
    for column in range(out.shape[2]):
        for tile in range(count_tiles(out)):
            state = open_streams(key, start, tile, column)
            for i in range(out.shape[1]):
                total = widen(0.0)
                for term in range(0, terms, 2):
                    state, a, b = next_normals(state)
                    total += exp(sigma * a)
                    if term + 1 < terms:
                        total += exp(sigma * b)
                store(out, (tile, i, column), total)


@kernel
def student_t(out: Out3, key: Key, start: int, df: float) -> None:
    """Draw one coordinate of a bivariate t, whose radius has a closed-form inverse."""
    for column in range(out.shape[2]):
        for tile in range(count_tiles(out)):
            state = open_streams(key, start, tile, column)
            for i in range(out.shape[1]):
                state, u = next_uniform(state)
                state, x, _ = next_direction(state)
                store(out, (tile, i, column), x * sqrt(df * exp_minus(-2 / df * log(u), 1.0)))


@kernel
def chi_square(out: Out3, key: Key, start: int, df: float) -> None:
    """Draw twice a gamma variate, by Marsaglia and Tsang's rejection method."""
    small = df < 2  # a shape below 1 is drawn one higher and then shrunk
    d = df / 2 + small - 1 / 3
    c = 1 / sqrt(widen(9 * d))
    for column in range(out.shape[2]):
        for tile in range(count_tiles(out)):
            state = open_streams(key, start, tile, column)
            for i in range(out.shape[1]):
                cube = widen(-1.0)
                while any_lane(cube < 0.0):
                    pending = cube < 0.0
                    moved, z, _ = next_normals(state)
                    moved, u = next_uniform(moved)
                    state = resume(pending, moved, state)
                    root = 1.0 + c * z
                    v = root * root * root
                    accepted = (v > 0.0) & (log(u) < 0.5 * z * z + d * (1.0 - v + log(v)))
                    cube = where(pending & accepted, v, cube)
                if small:
                    state, u = next_uniform(state)
                    cube *= exp(2 / df * log(u))
                store(out, (tile, i, column), 2 * d * cube)
