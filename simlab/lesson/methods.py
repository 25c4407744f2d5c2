"""The names of the standard errors, and the variant that each name stands for."""

from simlab.regression.variants import METHODS, variant

STANDARD_ERRORS = METHODS


def describe_method(method: str, n: int, lags: int | None = None) -> str:
    """Return a note on a standard error's settings, or "" if its name says it all."""
    if method == "NW":
        used = variant(method, n, lags, None)[1]
        return f"NW: Newey-West with {used} lags, Bartlett weights and no small-sample factor."
    if method == "EWC":
        used = variant(method, n, None, None)[1]
        return f"EWC: {used} equally weighted cosines, with t({used}) critical values."
    return ""
