"""The parts of a linear model: its response, serial correlation, and who is treated."""

from simlab.kernels.elementary import exp
from simlab.kernels.jit import In1, In2, In3, Out2, kernel
from simlab.kernels.lanes import count_tiles, where, widen
from simlab.kernels.memory import load, store

_BLOCK_ROWS = 64  # rows that stay in the fastest cache while every column passes


@kernel
def respond(out: Out2, x: In3, coef: In1, errors: In2, gamma: float) -> None:
    """Write coef[0] + x·coef[1:] + exp(gamma x1)·errors. `out` may be `errors` itself."""
    n = out.shape[1]
    for tile in range(count_tiles(out)):
        for top in range(0, n, _BLOCK_ROWS):
            stop = min(top + _BLOCK_ROWS, n)
            for i in range(top, stop):
                error = load(errors, (tile, i))
                scale = exp(gamma * load(x, (tile, i, 0))) if gamma else 1.0
                store(out, (tile, i), scale * error + coef[0])
            for j in range(x.shape[2]):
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
