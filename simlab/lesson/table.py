"""An experiment's rows as a table to read."""

import math
from collections.abc import Sequence

from simlab.engine.results import Row
from simlab.lesson.parameters import brief


def lay_out(rows: Sequence[Row], reps: int) -> tuple[list[list[str]], int]:
    """Return the table and how many of its columns are labels. Counts show if any fall short."""
    factors = list(dict.fromkeys(name for row in rows for name in row["condition"]))
    exact = any(row["theory"] is not None for row in rows)
    short = any(row["reps"] != reps for row in rows)
    labels = ["measure", *factors, "method"]
    table = [[*labels, "simulated", "± MCSE"] + ["exact"] * exact + ["replications"] * short]
    previous: list[str] = []
    for row in rows:
        place = [row["measure"], *(brief(row["condition"].get(name, "")) for name in factors)]
        shown = ["" if place[: i + 1] == previous[: i + 1] else it for i, it in enumerate(place)]
        previous, pattern = place, _pattern(row)
        numbers = [_number(row["value"], pattern, "undefined"), _number(row["mcse"], pattern, "-")]
        numbers += [_number(row["theory"], pattern, "")] * exact + [f"{row['reps']:,}"] * short
        table.append([*shown, row["method"], *numbers])
    return table, len(labels)


def _pattern(row: Row) -> str:
    """Return a format with at least four decimals, and enough to show the MCSE's first digit."""
    size, mcse = abs(row["value"] or 0), row["mcse"] or 0
    real = mcse > 1e-9 * size + 1e-14  # anything less is rounding
    decimals = math.ceil(-math.log10(mcse)) if real else 0
    return "z.3e" if size > 1e7 or decimals > 8 else f"z.{max(decimals, 4)}f"


def _number(value: float | None, pattern: str, missing: str) -> str:
    return missing if value is None else format(value, pattern)
