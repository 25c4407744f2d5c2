"""`simlab run`."""

from typing import Annotated

import typer

from simlab.cli.lessons import lectures, running
from simlab.cli.options import Counts, Output, argument


def run(
    ctx: typer.Context,
    names: Annotated[str, argument("NAME|all|FILE.py", "What to run.")],
    counts: Counts,
    output: Output,
) -> None:
    """Run an experiment, and save its figure, table and record.

    `simlab list` names the experiments, and `simlab run NAME --help` shows one's own options.
    """
    chosen = lectures(ctx, [names], counts.given())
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
