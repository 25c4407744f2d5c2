"""Least squares and the inference that rests on it."""
