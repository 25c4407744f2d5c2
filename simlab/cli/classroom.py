"""`simlab lab` and `simlab report`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from simlab.checks import SimlabError
from simlab.cli.options import FIGURES, Out, Reps, Seed, Threads, counts
from simlab.user_files import locating_faults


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
    from simlab.lab.controls import describe
    from simlab.lab.server import serve_lab
    from simlab.lesson.experiment import Experiment, catalogue, load

    named: dict[str, Experiment] = {}
    for source in files or []:
        with locating_faults(source), redirect_stdout(sys.stderr):
            experiment = load(source)
            describe(experiment)  # a faulty declaration shows here, with the file's name
        if named.setdefault(experiment.name, experiment).source != experiment.source:
            raise SimlabError(f"Two files are named {experiment.name}.py. Rename one.")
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
    from simlab.lesson import handout, running
    from simlab.lesson.experiment import Experiment, catalogue, load
    from simlab.report import files

    sources = list(dict.fromkeys(names or ["all"]))
    chosen: dict[str, Experiment] = {}
    for source in sources:
        with locating_faults(source), redirect_stdout(sys.stderr):
            chosen |= {it.source: it for it in (catalogue() if source == "all" else [load(source)])}
    experiments = list(chosen.values())
    files.prepare(out)
    outcomes = []
    for experiment in experiments:
        print(f"Running {experiment.name}", file=sys.stderr)
        with locating_faults(experiment.source), redirect_stdout(sys.stderr):
            outcomes.append(running.run(experiment, **given))
    with locating_faults(next((it for it in sources if it.endswith(".py")), "")):
        page = handout.of_experiments(outcomes)
    changes = [f"{name}={given[name]}" for name in ("reps", "seed") if name in given]
    parts = [] if sources == ["all"] else [Path(it).stem for it in sources]
    folder = files.Folder(out, job=page)
    stem = folder.free_stem("_".join(["report", *parts, *changes]), [".html"])
    print(folder.write(f"{stem}.html", [page.encode()]))
