"""The one table that a study lays out for a paper."""

from collections.abc import Sequence

from simlab.checks import choose
from simlab.engine.results import Row
from simlab.report import Section
from simlab.report.digits import significant, with_mcse
from simlab.study.keys import Layout
from simlab.study.tables import LINES_SHOWN, Factors

_NAMES = {"sd": "SD", "rmse": "RMSE", "mean_se": "mean SE", "model_se": "model SE"}
_NAMES |= {"relative_se_error": "relative SE error", "rejection": "rejection rate"}


def paper_table(layout: Layout, rows: Sequence[Row], factors: Factors, title: str) -> Section:
    """Return the chosen measures, with `layout.across` in the columns and the rest in the rows."""
    measures, methods = (
        [choose(what, name, dict.fromkeys(row[what] for row in rows)) for name in names]
        for what, names in [("measure", layout.measures), ("method", layout.methods)]
    )
    methods = methods or [*dict.fromkeys(row["method"] for row in rows)]
    across = [choose("across", name, ["measure", "method", *factors]) for name in layout.across]
    chosen = [row for row in rows if row["measure"] in measures and row["method"] in methods]
    named = {measure: _NAMES.get(measure, measure.replace("_", " ")) for measure in measures}
    levels = {"measure": [*named.values()], "method": methods}
    levels |= {name: [*texts.values(), ""] for name, texts in factors.items()}
    down = [name for name in [*factors, "measure", "method"] if name not in across]
    if len(measures) == 1:  # which the caption names
        down, across = ([name for name in way if name != "measure"] for way in (down, across))

    cells = {}
    for row in chosen:
        place = factors.written(row["condition"])
        place |= {"measure": named[row["measure"]], "method": row["method"]}
        line, column = (tuple(place.get(name, "") for name in way) for way in (down, across))
        cells[line, column] = _cell(row, layout)

    def in_order(way: list[str], side: int) -> list[tuple[str, ...]]:
        ranks = [{text: rank for rank, text in enumerate(levels[name])} for name in way]
        places = {key[side] for key in cells}
        return sorted(places, key=lambda place: [*map(dict.__getitem__, ranks, place)])

    lines, columns = in_order(down, 0), in_order(across, 1)
    headings = [
        [f"{name} = {text}" if name in factors else text for name, text in zip(across, column)]  # noqa: B905
        or [*named.values()][:1]
        for column in columns
    ]
    groups = [", ".join(heading[:-1]) for heading in headings]
    header = [": ".join(filter(None, pair)) for pair in zip(groups, (h[-1] for h in headings))]  # noqa: B905
    body = [[*line, *(cells.get((line, column), "–") for column in columns)] for line in lines]
    errors = "Monte Carlo standard errors are in brackets."
    if layout.mcse == "largest":
        worst = {
            name: max((row["mcse"] or 0 for row in chosen if row["measure"] == key), default=0)
            for key, name in named.items()
        }
        most = ", ".join(f"{significant(mcse, 2)} for {name}" for name, mcse in worst.items())
        errors = f"The largest Monte Carlo standard error is {most}."
    what = ", ".join(named.values())
    return Section(
        what,
        [[*down, *header], *body],
        [errors],
        len(down),
        LINES_SHOWN,
        caption=layout.caption or f"{title}: {what}.",
        label=layout.label,
        groups=[""] * len(down) + groups,
    )


def _cell(row: Row, layout: Layout) -> str:
    if (value := row["value"]) is None:
        return "–"
    if layout.digits is None:
        text = with_mcse(value, row["mcse"])
    else:
        text = f"{value:z.{layout.digits}f} ({row['mcse'] or 0:.{layout.digits}f})"
    return text if layout.mcse == "brackets" else text.partition(" (")[0]
