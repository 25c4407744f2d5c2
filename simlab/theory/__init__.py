"""Answers worked out without simulation, to hold simulations against."""

from simlab.theory.durbin_watson import durbin_watson_limits
from simlab.theory.instruments import Instrument
from simlab.theory.lognormal_sums import Lognormal, LognormalSum, chance_below_mean
from simlab.theory.means import SampleMean, bernoulli_misses
from simlab.theory.normal import Normal, mean_of_highest, mean_sd, middle_distance, tail_mean
from simlab.theory.quadratic_forms import durbin_watson_cdf, exact_coverage
from simlab.theory.random_design import (
    Slope,
    chance_of_swapped_betas,
    mean_correlation,
    mean_r2,
    prediction_mse,
)
from simlab.theory.residuals import gamma_variances, lognormal_variances, residual_products
from simlab.theory.sandwiches import EXACT_METHODS
from simlab.theory.sums import largest_gap, pareto_sum_cdf, uniform_sum_cdf
from simlab.theory.t_tests import (
    band_coverage,
    cluster_level_coverage,
    exaggeration,
    t_critical,
    t_power,
    t_within,
)

__all__ = [
    "EXACT_METHODS",
    "Instrument",
    "Lognormal",
    "LognormalSum",
    "Normal",
    "SampleMean",
    "Slope",
    "band_coverage",
    "bernoulli_misses",
    "chance_below_mean",
    "chance_of_swapped_betas",
    "cluster_level_coverage",
    "durbin_watson_cdf",
    "durbin_watson_limits",
    "exact_coverage",
    "exaggeration",
    "gamma_variances",
    "largest_gap",
    "lognormal_variances",
    "mean_correlation",
    "mean_of_highest",
    "mean_r2",
    "mean_sd",
    "middle_distance",
    "pareto_sum_cdf",
    "prediction_mse",
    "residual_products",
    "t_critical",
    "t_power",
    "t_within",
    "tail_mean",
    "uniform_sum_cdf",
]
