"""Find the sample size that gives a target power."""

import bisect
import functools
from collections.abc import Callable
from typing import Any

from simlab.checks import SimlabError
from simlab.engine.results import Results, Row

MAX_N = 100_000


def sample_sizes(
    run: Callable[..., Results], conditions: list[dict[str, Any]], power: float
) -> tuple[list[dict[str, Any]], list[Row]]:
    """Return each method's least n in each condition, and the rows measured at those n.

    The search starts from the grid's smallest n. `run(grid, reps=)` simulates. All sizes share
    their random numbers, so power rises smoothly enough to bisect.
    """
    if not all(isinstance(it.get("n"), int | float) for it in conditions):
        raise SimlabError(
            "To find a sample size, put n in the grid. Its smallest value starts the search."
        )
    start, found, rows = int(min(it["n"] for it in conditions)), [], []
    for others in {repr(it | {"n": 0}): it for it in conditions}.values():
        search = _Search(run, others, start)
        if not search.rejections(start):
            raise SimlabError(
                "The trial returns no estimate, so it has no power. Return fit.estimate(...)."
            )
        for method in search.rejections(start):
            n = search.least(method, power)
            low, high = (
                search.least(method, power, 1.96 * side) if n else None for side in (1, -1)
            )
            row = search.rejections(n or start)[method]
            condition = {name: value for name, value in others.items() if name != "n"}
            reached = (
                {"power": row["value"], "mcse": row["mcse"]} if n else {"power": None, "mcse": None}
            )
            found.append(
                {"condition": condition, "method": method, "n": n, "n_low": low, "n_high": high}
                | reached
            )
            rows += [row] * bool(n)
    return found, rows


class _Search:
    def __init__(self, run: Callable[..., Results], condition: dict[str, Any], start: int) -> None:
        self._start = start

        @functools.cache
        def rejections(n: int, **options: Any) -> dict[str, Row]:
            rows = run([condition | {"n": n}], **options).select(None, "rejection")
            return {row["method"]: row for row in rows}

        self.rejections = rejections

    def least(self, method: str, power: float, allowance: float = 0) -> int | None:
        """Return the least n at which power plus `allowance` MCSEs reaches the target."""

        def enough(n: int, allowance: float = allowance, **options: Any) -> bool:
            row = self.rejections(n, **options)[method]
            return (row["value"] or 0) + allowance * (row["mcse"] or 0) >= power

        # A quick run passes over sizes that are plainly too small.
        low, high = self._start - 1, self._start
        while not (enough(high, 6, reps=300) and enough(high)):
            if high >= MAX_N:
                return None
            low, high = high, min(2 * high, MAX_N)
        return bisect.bisect_left(range(high), True, low + 1, high, key=enough)
