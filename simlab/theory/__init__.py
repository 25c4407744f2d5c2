"""Answers worked out without simulation, to hold simulations against."""

from simlab.theory.durbin_watson import durbin_watson_limits
from simlab.theory.fixed_design import (
    Outlier,
    cluster_level_coverage,
    curve_moments,
    residual_products,
)
from simlab.theory.lognormal_sums import Lognormal, LognormalSum, portfolio_below_mean
from simlab.theory.normal import Normal, mean_of_highest, mean_sd, middle_distance, tail_mean
from simlab.theory.quadratic_forms import chance_positive, durbin_watson_cdf, exact_coverage
from simlab.theory.random_design import (
    Slope,
    chance_of_swapped_betas,
    mean_adjusted_r2,
    mean_correlation,
    mean_r2,
    prediction_mse,
)
from simlab.theory.sums import (
    Gap,
    bernoulli_misses,
    bernoulli_sum_cdf,
    exponential_sum_cdf,
    largest_gap,
    pareto_sum_cdf,
    uniform_sum_cdf,
)
from simlab.theory.t_tests import exaggeration, t_critical, t_power, t_within
from simlab.theory.variances import gamma_variances, lognormal_variances

__all__ = [
    "Gap",
    "Lognormal",
    "LognormalSum",
    "Normal",
    "Outlier",
    "Slope",
    "bernoulli_misses",
    "bernoulli_sum_cdf",
    "chance_of_swapped_betas",
    "chance_positive",
    "cluster_level_coverage",
    "curve_moments",
    "durbin_watson_cdf",
    "durbin_watson_limits",
    "exact_coverage",
    "exaggeration",
    "exponential_sum_cdf",
    "gamma_variances",
    "largest_gap",
    "lognormal_variances",
    "mean_adjusted_r2",
    "mean_correlation",
    "mean_of_highest",
    "mean_r2",
    "mean_sd",
    "middle_distance",
    "pareto_sum_cdf",
    "portfolio_below_mean",
    "prediction_mse",
    "residual_products",
    "t_critical",
    "t_power",
    "t_within",
    "tail_mean",
    "uniform_sum_cdf",
]
