"""Numbers as they are written in titles and takeaways."""

from __future__ import annotations

import math
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simlab.engine.results import Row


def number(value: float, decimals: int | str = 2) -> str:
    """Write 1,234.50 or −0.25, with a true minus sign and never "-0.00".

    In place of a count of decimals, give a format such as "g" or "#.3g".
    """
    if not math.isfinite(value):
        return "undefined"
    pattern = decimals if isinstance(decimals, str) else f",.{decimals}f"
    return format(float(value), f"z{pattern}").replace("-", "−")


def percent(share: float, decimals: int = 0) -> str:
    """Write a share as a percentage."""
    return f"{number(100 * share, decimals)}%" if math.isfinite(share) else "undefined"


def largest_mcse(rows: Iterable[Row], *, shares: bool = False) -> str:
    """Return a sentence for the key of a figure that has no whiskers, or "" if no MCSE is known.

    With `shares`, the error is given in percentage points.
    """
    error = max((row["mcse"] or 0 for row in rows), default=0) * (100 if shares else 1)
    bound = Context(prec=2, rounding=ROUND_CEILING).create_decimal(repr(float(error)))
    unit = " points" if shares else ""
    return f"No Monte Carlo SE exceeds {float(bound):,g}{unit}." if error else ""
