"""Results as a table in the terminal."""

import math
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simlab.engine.results import Row
from simlab.lesson.parameters import as_text
from simlab.lesson.running import Outcome

_PROSE_WIDTH = 100


def show(outcome: Outcome) -> None:
    """Print a run's question, table and takeaway."""
    results, message, measures = outcome.results, outcome.message, outcome.experiment.measures
    rows = [row for row in results.rows if not measures or row["measure"] in measures]
    if measures:
        conditions = [row["condition"] for row in rows]
        rows.sort(
            key=lambda row: (measures.index(row["measure"]), conditions.index(row["condition"]))
        )
    console = Console(markup=False, emoji=False, highlight=False)
    width = min(console.width, _PROSE_WIDTH)
    console.print(outcome.experiment.question, style="bold", width=width)
    # A narrow or absent terminal must not cut digits off.
    console.width = max(console.width, 1000)
    console.print(table(rows, results.reps))
    basis = (
        f"{results.reps:,} replications, seed {results.seed}; ± is the Monte Carlo standard error."
    )
    console.print("\n".join([basis, *filter(None, message.notes)]), style="dim", width=width)
    console.print(f"\n{message.takeaway}", width=width)


def table(rows: Sequence[Row], reps: int) -> Table:
    """Lay out one row to a line. Counts are shown if any fall short of `reps`."""
    factors = list(dict.fromkeys(name for row in rows for name in row["condition"]))
    exact = any(row["theory"] is not None for row in rows)
    short = any(row["reps"] != reps for row in rows)
    out = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in "measure", *factors, "method":
        out.add_column(Text(heading))
    for heading in ["simulated", "± MCSE"] + ["exact"] * exact + ["replications"] * short:
        out.add_column(heading, justify="right")

    previous: list[str] = []
    for row in rows:
        place = [row["measure"], *(as_text(row["condition"].get(name, "")) for name in factors)]
        shown = ["" if place[: i + 1] == previous[: i + 1] else it for i, it in enumerate(place)]
        previous, pattern = place, _pattern(row)
        numbers = [_number(row["value"], pattern, "undefined"), _number(row["mcse"], pattern, "-")]
        numbers += [_number(row["theory"], pattern, "")] * exact + [f"{row['reps']:,}"] * short
        out.add_row(*map(Text, [*shown, row["method"], *numbers]))
    return out


def _pattern(row: Row) -> str:
    """Return a format with at least four decimals, and enough to show the MCSE's first digit."""
    size, mcse = abs(row["value"] or 0), row["mcse"] or 0
    decimals = math.ceil(-math.log10(mcse)) if mcse > 1e-9 * size else 0
    return "z.3e" if size > 1e7 or decimals > 8 else f"z.{max(decimals, 4)}f"


def _number(value: float | None, pattern: str, missing: str) -> str:
    return missing if value is None else format(value, pattern)
