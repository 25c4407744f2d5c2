"""`simlab lab` and `simlab site`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from simlab.checks import SimlabError
from simlab.cli.lessons import lectures
from simlab.cli.options import Counts, argument, option, switch


def lab(
    files: Annotated[
        list[str] | None, argument("[FILE.py]...", "Your own lessons, to list first.")
    ] = None,
    port: Annotated[int | None, option("N", "The port on 127.0.0.1.  [default: 8642]")] = None,
    no_browser: Annotated[bool, switch("--no-browser", "Only print the address.")] = False,
) -> None:
    """Teach the lessons live in a browser, and fit your own data there."""
    from simlab.lab.own_files import OwnFile
    from simlab.lab.server import serve_lab
    from simlab.lesson.experiment import load

    own: dict[str, OwnFile] = {}
    for source in files or []:
        if not (source.endswith(".py") and Path(source).is_file()):
            load(source)  # a built-in is listed already, and anything else is refused
        elif own.setdefault(name := Path(source).stem, OwnFile(source)).source != source:
            raise SimlabError(f"Two files are named {name}.py. Rename one.")
    serve_lab(own, port, not no_browser)


def site(
    ctx: typer.Context,
    names: Annotated[
        list[str] | None, argument("[NAME|FILE.py]...", "The lessons.  [default: all]")
    ] = None,
    out: Annotated[Path, option("DIR", "The site's folder.")] = Path("site"),
    *,
    counts: Counts,
) -> None:
    """Write the lessons as a web site for students, which needs no server and no install."""
    given = counts.given()
    from simlab.engine.simulation import thread_count
    from simlab.lab.site import write_site

    def tell(name: str) -> None:
        print(f"Built {name}", file=sys.stderr)

    chosen = lectures(ctx, names or ["all"], given)
    print(write_site(chosen, out, thread_count(given.get("threads")), tell))
