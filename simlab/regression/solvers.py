"""Choose how to solve a regression. The ways differ in speed and in rounding, and nothing else."""

from simlab.kernels.lanes import WIDTH
from simlab.regression.large_designs import LargeDesigns
from simlab.regression.many_responses import ManyResponses
from simlab.regression.problem import Problem
from simlab.regression.small_designs import SmallDesigns
from simlab.regression.solution import Solution


def solve(problem: Problem) -> Solution:
    """Use vector lanes where they beat matrix products. The bounds are measured break-evens."""
    (batch, n), p = problem.y.shape, len(problem.names)
    fills_the_lanes = batch >= WIDTH * 3 // 4
    if problem.shared:
        return (ManyResponses if fills_the_lanes and p <= 128 else LargeDesigns)(problem)
    most_terms, most_cells = (40, 200_000) if fills_the_lanes else (16, 2000)
    return (SmallDesigns if p <= most_terms and n * p <= most_cells else LargeDesigns)(problem)
