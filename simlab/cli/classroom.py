"""`simlab lab`."""

from typing import Annotated

import typer

from simlab.checks import SimlabError
from simlab.cli.lessons import running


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
        with running(source):
            experiment = load(source)
            describe(experiment)  # a faulty declaration shows here, with the file's name
        if named.setdefault(experiment.name, experiment).source != experiment.source:
            raise SimlabError(f"Two files are named {experiment.name}.py. Rename one.")
    others = [each for each in catalogue() if each.name not in named]
    serve_lab([*named.values(), *others], port, not no_browser)
