"""A lesson's notes on its methods."""

from simlab.methods import METHODS, STANDARD_ERRORS, find

__all__ = ["STANDARD_ERRORS", "describe_method", "plain_name"]


def plain_name(method: str) -> str:
    """Return what students call a method. Any other label is its own name.

    Example:
        >>> plain_name("HC3")
        'robust'
    """
    return METHODS[method].plain_name if method in METHODS else method


def describe_method(method: str, n: int, lags: int | None = None) -> str:
    """Return a note on what a method computes on `n` rows, or "" if its name says it all.

    `lags` are those of Newey-West, if not its usual number.

    Example:
        >>> describe_method("EWC", 100)
        'EWC: 8 equally weighted cosines, with t(8) critical values.'
    """
    found = find(method).offered(lags=lags)
    return found.describe(n) if found.settings(n) else ""
