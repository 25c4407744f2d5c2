"""The parts of a linear model: its response, serial correlation, and who is treated."""

from simlab.kernels.elementary import finish_exp, start_exp
from simlab.kernels.jit import In1, In2, In3, Out2, kernel
from simlab.kernels.lanes import count_tiles, where, widen
from simlab.kernels.memory import SHORT, load, short_list, store


@kernel
def respond(out: Out2, x: In3, coef: In1, errors: In2, gamma: float) -> None:
    """Write coef[0] + x·coef[1:] + exp(gamma x1)·errors. `out` may be `errors` itself."""
    n, level, first, scales, rests = out.shape[1], coef[0], coef[1], short_list(), short_list()
    for tile in range(count_tiles(out)):
        for top in range(0, n, SHORT):
            stop = min(top + SHORT, n)
            for i in range(top, stop if gamma else top):
                scales[i - top], rests[i - top] = start_exp(gamma * load(x, (tile, i, 0)))
            for i in range(stop - top if gamma else 0):
                scales[i] = finish_exp(scales[i], rests[i], 0.0)
            for i in range(top, stop):
                mean, error = level + first * load(x, (tile, i, 0)), load(errors, (tile, i))
                store(out, (tile, i), mean + scales[i - top] * error if gamma else mean + error)
            for j in range(1, x.shape[2]):
                slope = coef[j + 1]
                for i in range(top, stop if slope else top):
                    store(out, (tile, i), load(out, (tile, i)) + slope * load(x, (tile, i, j)))


@kernel
def autoregress(series: Out2, rho: float) -> None:
    """Turn shocks of variance 1 into an AR(1) series of variance 1, in place."""
    for tile in range(count_tiles(series)):
        value = load(series, (tile, 0))
        for i in range(1, series.shape[1]):
            value = rho * value + (1 - rho * rho) ** 0.5 * load(series, (tile, i))
            store(series, (tile, i), value)


@kernel
def select(uniforms: Out2, count: int) -> None:
    """Turn uniforms into exactly `count` ones among zeros, in place (Knuth's algorithm S)."""
    units = uniforms.shape[1]
    for tile in range(count_tiles(uniforms)):
        wanted = widen(count)
        for i in range(units):
            chosen = where(load(uniforms, (tile, i)) < wanted / (units - i), 1.0, 0.0)
            store(uniforms, (tile, i), chosen)
            wanted -= chosen
