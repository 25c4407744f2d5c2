"""The terms of a declared model, such as "x1*x2^2"."""

import re
from collections import Counter

from simlab.checks import SimlabError

_FACTOR = re.compile(r"x([1-9]\d?|100)(?:\^([2-9]))?")


def factors(term: str) -> list[tuple[int, int]]:
    """Return the regressors in a term, counted from 0 and in order, with their powers."""
    text = "".join(term.lower().split())
    powers: Counter[int] = Counter()
    for part in [] if text == "intercept" else text.split("*"):
        if not (found := _FACTOR.fullmatch(part)):
            raise SimlabError(
                f'{term!r} is not a term. Write intercept, x1 to x100, "x1^2" or "x1*x2".'
            )
        powers[int(found[1]) - 1] += int(found[2] or 1)
    return sorted(powers.items())


def standard_form(term: str) -> str:
    """Give a term one spelling, so that "X2 * x1" is scored against the truth of "x1*x2"."""
    parts = [f"x{j + 1}^{power}" if power > 1 else f"x{j + 1}" for j, power in factors(term)]
    return "*".join(parts) or "intercept"
