"""Which standard errors there are, and their default settings."""

import functools
import math

from simlab.checks import SimlabError, choose, whole

METHODS = (
    "classical",
    "HC0",
    "HC1",
    "HC2",
    "HC3",
    "HC4",
    "HC2-BM",
    "NW",
    "EWC",
)  # those that need only y and x


def default_lags(n: int) -> int:
    """Return Newey and West's rule, floor(4 (n/100)^(2/9))."""
    return math.floor(4 * math.pow(n / 100, 2 / 9) + 1e-9)


def default_cosines(n: int) -> int:
    """Return Lazarus, Lewis, Stock and Watson's rule, floor(0.4 n^(2/3))."""
    return max(1, math.floor(0.4 * n ** (2 / 3) + 1e-9))


@functools.lru_cache(maxsize=256)
def variant(
    method: str, n: int, lags: int | None = None, cosines: int | None = None, grouped: bool = False
) -> tuple[str, int]:
    """Return a method's proper name, and its number of lags or cosines where it has one."""
    method = choose("standard error", method, (*METHODS, "cluster"))
    if grouped != (method == "cluster"):
        raise SimlabError(
            "Cluster standard errors, and no others, take groups: a label for each row."
        )
    for option, value, owner in ("lags", lags, "NW"), ("cosines", cosines, "EWC"):
        if value is not None and method != owner:
            raise SimlabError(f"{option} applies to {owner}, not {method}. Leave it out.")
    if method == "NW":
        return method, whole("lags", default_lags(n) if lags is None else lags, 0, n - 1)
    if method == "EWC":
        return method, whole(
            "cosines", default_cosines(n) if cosines is None else cosines, 1, n - 1
        )
    return method, 0
