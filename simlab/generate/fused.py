"""Draw and fit a Gaussian linear model in one kernel, without ever holding a batch of samples."""

from collections.abc import Mapping, Sequence

import numpy as np

from simlab.generate.generator import Generator
from simlab.generate.processes import Gaussian
from simlab.kernels import least_squares, pipeline
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.kernels.memory import empty, scratch

_CODES = {f"HC{kind}": kind for kind in range(5)} | {"NW": pipeline.NEWEY_WEST}
_LARGEST_DESIGN = 50_000  # cells; a tile of larger ones would not stay in the cache either


def applies(n: int, p: int, methods: Mapping[str, int]) -> bool:
    return n * p <= _LARGEST_DESIGN and methods.keys() <= {"classical", *_CODES}


def draw_and_fit(
    rng: Generator, n: int, truth: Sequence[float], x: Gaussian, errors: Gaussian, gamma: float,
    term: int, methods: Mapping[str, int], durbin_watson: bool,
) -> tuple[Array, dict[str, Array], Array | None]:  # fmt: skip
    """Return a coefficient, its standard errors by method, and the Durbin-Watson statistic.

    `methods` gives each method's number of lags.
    """
    p, lanes = len(truth), -(-rng.batch // WIDTH) * WIDTH
    robust = [method for method in methods if method != "classical"]
    wanted = [_CODES[method] for method in robust] + [pipeline.DURBIN_WATSON] * durbin_watson
    coef, unit_se, summary, sums = (empty(lanes, width) for width in (p, p, 4, len(wanted)))
    pipeline.draw_and_fit(
        rng.next_key(n * (p - 1)), rng.next_key(n), rng.start, np.array([x.steps, errors.steps]),
        np.asarray(truth, float), gamma, term, np.array(wanted, np.int64),
        np.broadcast_to([[n**-0.5], [1 / n]], (2, n)), np.array([p / n]),
        empty(WIDTH, n, 2 * p), least_squares.table(p), scratch(1, methods.get("NW", 0) + 1),
        empty(WIDTH, p, p), coef, unit_se, summary, sums,
    )  # fmt: skip
    rng.stored += 2 * p
    used = slice(rng.batch)
    sigma = summary[used, least_squares.RESIDUAL_NORM] / (n - p) ** 0.5
    se = {"classical": sigma * unit_se[used, term], **dict(zip(robust, sums[used].T, strict=False))}
    return (
        coef[used, term],
        {it: se[it] for it in methods},
        sums[used, -1] if durbin_watson else None,
    )
