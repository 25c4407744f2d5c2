"""Answers worked out without simulation, to hold simulations against."""

from simlab.theory import bivariate, dependence, sampling, specification
from simlab.theory.durbin_watson import durbin_watson_limits
from simlab.theory.lognormal_sums import Lognormal, LognormalSum
from simlab.theory.normal import Normal, mean_r2, mean_sd, middle_distance, tail_mean
from simlab.theory.quadratic_forms import chance_positive, durbin_watson_cdf, exact_coverage

__all__ = [
    "Lognormal",
    "LognormalSum",
    "Normal",
    "bivariate",
    "chance_positive",
    "dependence",
    "durbin_watson_cdf",
    "durbin_watson_limits",
    "exact_coverage",
    "mean_r2",
    "mean_sd",
    "middle_distance",
    "sampling",
    "specification",
    "tail_mean",
]
