"""Reductions: within each replication, and across replications."""

import math

from simlab.kernels.jit import Counts, In1, In2, Out2, kernel
from simlab.kernels.lanes import WIDTH, count_tiles, lane_index, lane_sum, where, widen
from simlab.kernels.memory import load, store


@kernel
def score_estimates(out: Out2, estimates: In2) -> None:
    """From value, SE, critical value, truth and lean, write what judges an estimator.

    That is its error, squared error, SE, whether it covers, whether it rejects zero, and width.
    The lean is how far the middle of the interval lies above the value.
    """
    for tile in range(count_tiles(out)):
        value, se = load(estimates, (tile, 0)), load(estimates, (tile, 1))
        reach, error = se * load(estimates, (tile, 2)), value - load(estimates, (tile, 3))
        lean = load(estimates, (tile, 4))
        poison = (reach + error) * 0.0  # NaN if either is not finite
        store(out, (tile, 0), error)
        store(out, (tile, 1), error * error)
        store(out, (tile, 2), se + poison)
        store(out, (tile, 3), where(abs(error + lean) > reach, 0.0, 1.0) + poison)
        store(out, (tile, 4), where(abs(value + lean) > reach, 1.0, 0.0) + poison)
        store(out, (tile, 5), 2.0 * reach + poison)


@kernel
def moments(out: Out2, values: In2) -> None:
    """Write each column's count, mean and central sums of powers 2 to 4, over its finite values."""
    for column in range(values.shape[1]):
        count = mean = 0.0
        m2 = m3 = m4 = widen(0.0)
        for _ in range(2):  # the first pass finds the mean, and the second measures from it
            used = m1 = m2 = m3 = m4 = widen(0.0)
            for tile in range(count_tiles(values)):
                gap = load(values, (tile, column)) - mean
                valid = (abs(gap) < math.inf) & (lane_index() < len(values) - tile * WIDTH)
                gap = where(valid, gap, 0.0)
                used += where(valid, 1.0, 0.0)
                m1 += gap
                m2 += gap * gap
                m3 += gap * gap * gap
                m4 += gap * gap * (gap * gap)
            count = lane_sum(used)
            mean += lane_sum(m1) / max(count, 1.0)
        out[column, 0], out[column, 1] = count, mean
        out[column, 2], out[column, 3], out[column, 4] = lane_sum(m2), lane_sum(m3), lane_sum(m4)


@kernel
def histogram(counts: Counts, values: In1, low: float, high: float) -> None:
    """Add the values to equal bins. The first and last counts take those outside, bar NaN."""
    bins = len(counts) - 2
    per_unit = bins / (high - low)
    for i in range(len(values)):
        position = (values[i] - low) * per_unit + 1.0
        if not math.isnan(position):
            counts[int(min(max(position, 0.0), bins + 1.0))] += 1
