"""Draw, fit and estimate one tile at a time, so that a sample never leaves the cache."""

from simlab.kernels.draws import gaussian, normal
from simlab.kernels.jit import Counts, In1, In2, Key, Out2, Out3, Scratch, kernel
from simlab.kernels.lanes import WIDTH
from simlab.kernels.least_squares import RESIDUAL_NORM, orthogonalise
from simlab.kernels.memory import load, store
from simlab.kernels.residuals import bartlett, durbin_watson, white
from simlab.kernels.response import respond
from simlab.kernels.summaries import tail_means

# What may be asked for, besides HC0 to HC4 by their digits
NEWEY_WEST, DURBIN_WATSON = 5, 6


@kernel
def draw_and_fit(
    x_key: Key, error_key: Key, start: int, steps: In2, truth: In1, gamma: float,
    term: int, wanted: Counts, constant: In2, mean_leverage: In1,
    room: Out3, table: Scratch, recent: Scratch, inverse: Out3,
    coef: Out2, unit_se: Out2, summary: Out2, out: Out2,
) -> None:  # fmt: skip
    """Fit a Gaussian linear model to each replication, and write the `wanted` sums to `out`.

    The rows of `steps` are `gaussian`'s arguments for x and for the errors. Those of `constant`
    are the unit-length constant column and its square. The outputs hold whole tiles.
    """
    k = len(truth) - 1
    x, basis, y, resid = room[:, :, :k], room[:, :, k : 2 * k], room[:, :, -2], room[:, :, -1]
    unweighted = y[:, :0]
    for first in range(0, len(out), WIDTH):
        tile = slice(first, first + WIDTH)
        gaussian(x, x_key, start + first, steps[0, 0], steps[0, 1], steps[0, 2])
        gaussian(
            room[:, :, -2:-1],
            error_key,
            start + first,
            steps[1, 0],
            steps[1, 1],
            steps[1, 2],
        )
        respond(y, x, truth, y, gamma)
        orthogonalise(
            x,
            y,
            unweighted,
            True,
            True,
            table,
            basis,
            resid,
            inverse,
            coef[tile],
            unit_se[tile],
            summary[tile],
        )
        norm, loading = summary[tile, RESIDUAL_NORM], inverse[:, term]
        scale = y[:, 0]
        store(scale, (0,), load(norm, (0,)) * load(unit_se[tile], (0, term)))
        for column in range(len(wanted)):
            result = out[tile, column]
            if wanted[column] == DURBIN_WATSON:
                durbin_watson(result, norm, resid, unweighted)
            elif wanted[column] == NEWEY_WEST:
                bartlett(result, scale, resid, constant[:1], basis, loading, recent)
            else:
                white(
                    result,
                    scale,
                    resid,
                    constant[:1],
                    basis,
                    loading,
                    constant[1:],
                    mean_leverage,
                    wanted[column],
                )


@kernel
def score_twice(
    skill_key: Key, first_key: Key, second_key: Key, start: int,
    skill_sd: float, luck_sd: float, cut: float,
    room: Out3, table: Scratch, inverse: Out3,
    coef: Out2, unit_se: Out2, summary: Out2, means: Out2,
) -> None:  # fmt: skip
    """Draw two scores of skill plus luck, and regress the second on the first.

    `means` gets the bottom and top groups' mean first scores, and then their second.
    """
    skill, x, y = room[:, :, :1], room[:, :, 1:2], room[:, :, 2:]
    first, second, unweighted = x[:, :, 0], y[:, :, 0], room[:, :0, 0]
    for offset in range(0, len(coef), WIDTH):
        tile, at = slice(offset, offset + WIDTH), start + offset
        normal(skill, skill_key, at, room[:0], skill_sd)
        normal(x, first_key, at, skill, luck_sd)
        normal(y, second_key, at, skill, luck_sd)
        tail_means(means[tile, :2], first, first, -cut, cut)
        tail_means(means[tile, 2:], second, first, -cut, cut)
        orthogonalise(
            x,
            second,
            unweighted,
            True,
            False,
            table,
            x,
            second,
            inverse,
            coef[tile],
            unit_se[tile],
            summary[tile],
        )
