"""A lesson's notes on its methods."""

from simlab.methods import STANDARD_ERRORS, find

__all__ = ["STANDARD_ERRORS", "describe_method"]


def describe_method(method: str, n: int, lags: int | None = None) -> str:
    """Return a note on what a method computes on `n` rows, or "" if its name says it all.

    >>> describe_method("EWC", 100)
    'EWC: 8 equally weighted cosines, with t(8) critical values.'
    """
    found = find(method).offered(lags=lags)
    return found.describe(n) if found.settings(n) else ""
