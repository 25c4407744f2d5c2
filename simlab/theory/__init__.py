"""Answers worked out without simulation, to hold simulations against."""

from simlab.theory.durbin_watson import durbin_watson_limits
from simlab.theory.lognormal_sums import Lognormal, LognormalSum
from simlab.theory.normal import Normal, mean_r2, mean_sd, middle_distance, tail_mean

__all__ = [
    "Lognormal",
    "LognormalSum",
    "Normal",
    "durbin_watson_limits",
    "mean_r2",
    "mean_sd",
    "middle_distance",
    "tail_mean",
]
