"""`simlab lab` and `simlab report`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from simlab.cli.errors import blaming
from simlab.cli.options import FIGURES, Out, Reps, Seed, Threads, counts


def lab(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE.py]...", help="Your own experiments, to list first."),
    ] = None,
    port: Annotated[
        int,
        typer.Option(
            metavar="N", help="The port on 127.0.0.1.  [default: any free one]", show_default=False
        ),
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Run the experiments live in a browser, with sliders."""
    from simlab.lab.server import serve_lab
    from simlab.lesson.experiment import catalogue, load

    named = {}
    for source in files or []:
        with blaming(source):
            experiment = load(source)
        named[experiment.name] = experiment
    others = [each for each in catalogue() if each.name not in named]
    serve_lab([*named.values(), *others], port, not no_browser)


def report(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME|FILE.py]...", help="What to include.  [default: all]"),
    ] = None,
    reps: Reps = None,
    seed: Seed = None,
    threads: Threads = None,
    out: Out = FIGURES,
) -> None:
    """Write a handout of experiments, as one HTML file."""
    given = counts(reps, seed, threads)
    from simlab.lesson import running
    from simlab.lesson.experiment import catalogue, load
    from simlab.output import files, handout

    sources = [] if not names or "all" in names else list(dict.fromkeys(names))
    experiments, outcomes = [] if sources else catalogue(), []
    for source in sources:
        with blaming(source), redirect_stdout(sys.stderr):
            experiments.append(load(source))
    files.prepare(out)
    for experiment in experiments:
        print(f"Running {experiment.name}", file=sys.stderr)
        with blaming(experiment.source), redirect_stdout(sys.stderr):
            outcomes.append(running.run(experiment, **given))
    with blaming(next((it for it in sources if it.endswith(".py")), "")):
        page = handout.of_experiments(outcomes)
    changes = [f"{name}={given[name]}" for name in ("reps", "seed") if name in given]
    print(
        files.save_page(
            page, "_".join(["report", *(it.name for it in experiments if sources), *changes]), out
        )
    )
