"""The table's standard errors by name, for the callers that do not yet hold a `Method`."""

from simlab.methods import STANDARD_ERRORS, find

METHODS = STANDARD_ERRORS


def variant(
    method: str, n: int, lags: int | None = None, cosines: int | None = None
) -> tuple[str, int]:
    found = find(method, lags=lags, cosines=cosines)
    return found.name, sum(found.settings(n).values())
