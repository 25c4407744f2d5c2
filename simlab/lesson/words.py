"""Monte Carlo error, as it is written under a figure."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simlab.engine.results import Row


def largest_mcse(rows: Iterable[Row], *, shares: bool = False) -> str:
    """Return a sentence for the key of a figure that has no whiskers, or "" if no MCSE is known.

    With `shares`, the error is given in percentage points.

    `rows` are those that the figure shows.

    Example:
        >>> largest_mcse([{"mcse": 0.0021}], shares=True)
        'No Monte Carlo SE exceeds 0.21 points.'
    """
    error = max((row["mcse"] or 0 for row in rows), default=0) * (100 if shares else 1)
    bound = Context(prec=2, rounding=ROUND_CEILING).create_decimal(repr(float(error)))
    unit = " points" if shares else ""
    return f"No Monte Carlo SE exceeds {float(bound):,g}{unit}." if error else ""
