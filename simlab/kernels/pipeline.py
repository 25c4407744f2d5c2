"""Draw, fit and estimate one tile at a time, so that a sample never leaves the cache.

`sample` is the memory of `tiles`, seen as an ordinary array of one tile's replications.
"""

from simlab.kernels.draws import gaussian, normal
from simlab.kernels.jit import Counts, In1, In2, Key, Out2, Out3, Scratch, Tiles, kernel
from simlab.kernels.lanes import WIDTH
from simlab.kernels.least_squares import fit_tile
from simlab.kernels.residuals import bartlett, durbin_watson, scores, white
from simlab.kernels.response import respond
from simlab.kernels.summaries import tail_means

# What may be asked for, besides HC0 to HC4 by their digits
NEWEY_WEST, DURBIN_WATSON = 5, 6


@kernel
def draw_and_fit(
    x_key: Key, error_key: Key, start: int, steps: In2, truth: In1, gamma: float,
    term: Counts, wanted: Counts, lags: int, mean_leverage: In1, one: In1,
    room: Scratch, series: Out2, tiles: Tiles, sample: Out3, table: Scratch, inverse: Out3,
    coef: Out2, unit_se: Out2, summary: Out2, out: Out2,
) -> None:  # fmt: skip
    """Fit a Gaussian linear model to each replication, and write the `wanted` sums to `out`.

    The rows of `steps` are `gaussian`'s arguments for x and for the errors.
    """
    x, errors, y = sample[:, :, :-1], sample[:, :, -1:], sample[:, :, -1]
    for first in range(0, len(out), WIDTH):
        tile, at = slice(first, first + WIDTH), start + first
        gaussian(x, x_key, at, steps[0, 0], steps[0, 1], steps[0, 2])
        gaussian(errors, error_key, at, steps[1, 0], steps[1, 1], steps[1, 2])
        respond(y, x, truth, y, gamma)
        keep, se = len(wanted) > 0, unit_se[tile]
        fit_tile(tiles[0], True, keep, table, 0, inverse, coef[tile], se, summary[tile])
        for column in range(len(wanted)):
            result = out[tile, column : column + 1]
            if wanted[column] == DURBIN_WATSON:
                durbin_watson(result[:, 0], one, y, y[:0])
            elif wanted[column] == NEWEY_WEST:
                scores(series, tiles, inverse, se, term[0], room)
                bartlett(result[:, 0], series, lags)
            else:
                white(result, tiles, inverse, se, term, mean_leverage, wanted[column], room)


@kernel
def score_twice(
    skill_key: Key, first_key: Key, second_key: Key, start: int,
    skill_sd: float, luck_sd: float, cut: float,
    tiles: Tiles, sample: Out3, table: Scratch, inverse: Out3,
    coef: Out2, unit_se: Out2, summary: Out2, means: Out2,
) -> None:  # fmt: skip
    """Draw two scores of skill plus luck, and regress the second on the first."""
    x, y, first, second = sample[:, :, :1], sample[:, :, 1:], sample[:, :, 0], sample[:, :, 1]
    for offset in range(0, len(coef), WIDTH):
        tile, at = slice(offset, offset + WIDTH), start + offset
        normal(y, skill_key, at, y[:0], skill_sd)
        normal(x, first_key, at, y, luck_sd)
        normal(y, second_key, at, y, luck_sd)
        tail_means(means[tile], first, second, cut)
        fit_tile(tiles[0], True, False, table, 0, inverse, coef[tile], unit_se[tile], summary[tile])
