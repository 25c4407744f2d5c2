"""Analyses of a user's own data: fit, stress and retest."""
