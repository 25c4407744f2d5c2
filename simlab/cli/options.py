"""Options that several commands share."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from simlab.checks import MAX_REPS, MAX_SEED, MAX_THREADS, whole

Reps = Annotated[str | None, typer.Option(metavar="N", help="Replications, such as 5000 or 1e6.")]
Seed = Annotated[
    str | None,
    typer.Option(metavar="N", help="The same seed gives the same numbers.  [default: 1]"),
]
Threads = Annotated[
    str | None, typer.Option(metavar="N", help="Never changes the numbers.  [default: all cores]")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to save.")]
Format = Annotated[
    Literal["png", "svg", "pdf"], typer.Option(case_sensitive=False, help="The figure's format.")
]
NoFigure = Annotated[bool, typer.Option("--no-figure", help="Save only the table and the record.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Html = Annotated[bool, typer.Option("--html", help="Also save the results as one web page.")]

FIGURES = Path("figures")


def counts(reps: str | None, seed: str | None, threads: str | None) -> dict[str, Any]:
    """Return those of the three that were given, as checked whole numbers."""
    given = {
        "reps": (reps, 1, MAX_REPS),
        "seed": (seed, 0, MAX_SEED),
        "threads": (threads, 1, MAX_THREADS),
    }
    return {
        name: whole(f"--{name}", _number(text), low, high)
        for name, (text, low, high) in given.items()
        if text is not None
    }


def _number(text: str) -> Any:
    for read in int, float:  # int first, because it keeps every digit of a long seed
        with suppress(ValueError):
            return read(text)
    return text
