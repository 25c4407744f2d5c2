"""The terms of a model, such as "x1*x2^2", given the names of its regressors."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable

from simlab.checks import SimlabError, listed
from simlab.kernels.jit import Array

Names = tuple[str, ...]


@functools.cache
def numbered(count: int) -> Names:
    """Return the names that regressors have by default: x1, x2 and so on."""
    return tuple(f"x{j + 1}" for j in range(count))


@functools.lru_cache(maxsize=4096)
def factors(term: str, names: Names) -> list[tuple[int, int]]:
    """Return the regressors in a term, counted from 0 and in order, with their powers."""
    if term in names:
        return [(names.index(term), 1)]
    text, known = "".join(term.lower().split()), ["".join(name.lower().split()) for name in names]
    powers: Counter[int] = Counter()
    for part in [] if text == "intercept" else text.split("*"):
        name, power = re.split(r"(?:\^(?=[2-9]$))|$", part)[:2]
        if name not in known:
            choices = listed(names) if len(names) < 9 else f"{names[0]} to {names[-1]}"
            raise SimlabError(
                f"{term!r} is not a term. Write intercept, a regressor ({choices}), a power such "
                'as "x1^2", or a product such as "x1*x2".'
            )
        powers[known.index(name)] += int(power or 1)
    return sorted(powers.items())


def standard_form(term: str, names: Names) -> str:
    """Give a term one spelling, so that "X2 * x1" is scored against the truth of "x1*x2"."""
    parts = [names[j] + f"^{power}" * (power > 1) for j, power in factors(term, names)]
    return "*".join(parts) or "intercept"


def column(term: str, names: Names, x: Array) -> Array:
    """Return a slope's column, (..., n), from the regressors, (..., n, k)."""
    parts = [x[..., j] ** power if power > 1 else x[..., j] for j, power in factors(term, names)]
    return math.prod(parts[1:], start=parts[0])


def count_regressors(terms: Iterable[str]) -> int:
    """Return how many numbered regressors some terms call for, which is at least one."""
    return max(map(int, re.findall(r"[xX](\d{1,3})\b", " ".join(["x1", *terms]))))
