"""`simlab run`."""

from typing import Annotated

import typer

from simlab.cli.lessons import lectures, running
from simlab.cli.options import Output, Reps, Seed, Threads, counts


def run(
    ctx: typer.Context,
    names: Annotated[str, typer.Argument(metavar="NAME|all|FILE.py", help="What to run.")],
    reps: Reps = None,
    seed: Seed = None,
    threads: Threads = None,
    *,
    output: Output,
) -> None:
    """Run an experiment, and save its figure, table and record.

    `simlab list` names the experiments, and `simlab run NAME --help` shows one's own options.
    """
    chosen = lectures(ctx, [names], counts(reps, seed, threads))
    from simlab.lesson.running import combined, report_on

    output.prepare()
    runs = []
    while chosen:  # each is let go of once it is saved
        with running(chosen[0].experiment.source):
            report = report_on(chosen.pop(0))
            runs.append(output.save(report))
        if not output.as_json:
            output.show(report, runs[-1])
    if output.as_json:
        output.show(report, combined(runs) if names == "all" else runs[0])
