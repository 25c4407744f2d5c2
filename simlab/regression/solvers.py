"""Choose how to solve a regression. The ways differ in speed and in rounding, and nothing else."""

from simlab import watching
from simlab.kernels.lanes import WIDTH
from simlab.regression.large_designs import LargeDesigns
from simlab.regression.many_responses import ManyResponses
from simlab.regression.problem import Problem
from simlab.regression.small_designs import SmallDesigns
from simlab.regression.solution import Solution


def solve(problem: Problem) -> Solution:
    """Use vector lanes where they beat matrix products. The bounds are measured break-evens."""
    (batch, n), p = problem.y.shape, len(problem.names)
    if watch := watching.current.get():
        watch.rows = max(watch.rows, n)
    filled = batch >= WIDTH * 3 // 4
    # Lanes are quicker to set up, which in a small batch makes up for the empty ones.
    small = bool(problem.shape) and n * p * WIDTH <= 24_000 * batch
    if problem.shared:
        return (ManyResponses if (filled or small) and p <= 128 else LargeDesigns)(problem)
    narrow = p <= 40 and n * p <= 200_000 if filled else p <= 16 and small
    cached = filled and p <= 64 and n * p <= 8000
    return (SmallDesigns if narrow or cached else LargeDesigns)(problem)
