"""Options that several commands share."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from simlab.checks import MAX_REPS, MAX_SEED, MAX_THREADS, whole

if TYPE_CHECKING:
    from simlab.report import Report

FIGURES = Path("figures")


def argument(metavar: str, help: str) -> Any:
    """Declare an argument."""
    return typer.Argument(metavar=metavar, help=help)


def option(metavar: str, help: str, *names: str) -> Any:
    """Declare an option that takes a value."""
    return typer.Option(*names, metavar=metavar, help=help)


def switch(name: str, help: str) -> Any:
    """Declare an option that is on or off, with no --no- form."""
    return typer.Option(name, help=help)


Out = Annotated[Path, option("DIR", "Where to save.")]
Json = Annotated[bool, switch("--json", "Print JSON instead of tables.")]
Sheet = Annotated[
    str | None, option("NAME", "A workbook's sheet.  [default: the first with the columns]")
]
Encoding = Annotated[str | None, option("NAME", "Such as cp1250 or gbk.  [default: detected]")]


@dataclasses.dataclass(frozen=True)
class Reading:
    """The options that say how a data file is read."""

    sheet: Sheet = None
    decimal: Annotated[
        str | None, option(".|,", "The decimal mark, if the file leaves it in doubt.")
    ] = None
    na: Annotated[
        list[str] | None,
        option("CODES|none", "Codes for missing, such as -999,-99. With none, NA is a label."),
    ] = None
    encoding: Encoding = None


@dataclasses.dataclass(frozen=True)
class Counts:
    """The options that say how a simulation runs. They are text, so that 1e6 is a number too."""

    reps: Annotated[str | None, option("N", "Replications, such as 5000 or 1e6.")] = None
    seed: Annotated[
        str | None, option("N", "The same seed gives the same numbers.  [default: 1]")
    ] = None
    threads: Annotated[
        str | None, option("N", "Never changes the numbers.  [default: all cores]")
    ] = None

    def given(self) -> dict[str, Any]:
        """Return those that were given, as checked whole numbers."""
        limits = {"reps": (1, MAX_REPS), "seed": (0, MAX_SEED), "threads": (1, MAX_THREADS)}
        return {
            name: whole(f"--{name}", _number(text), *limits[name])
            for name, text in vars(self).items()
            if text is not None
        }


@dataclasses.dataclass(frozen=True)
class Output:
    """The options that say how a report is saved and printed."""

    out: Out = FIGURES
    format: Annotated[
        Literal["png", "svg", "pdf"],
        typer.Option(case_sensitive=False, help="The figure's format."),
    ] = "png"
    no_figure: Annotated[bool, switch("--no-figure", "Save only the table and the record.")] = False
    html: Annotated[bool, switch("--html", "Also save the results as one web page.")] = False
    bare: Annotated[bool, switch("--bare", "Leave the title and footer off figures.")] = False
    as_json: Json = False

    def deliver(self, make: Callable[[], "Report"]) -> None:
        """Check the folder, and then make a report, save it and print it."""
        self.prepare()
        report = make()
        self.show(report, self.save(report))

    def prepare(self) -> None:
        """Refuse a folder that takes no files."""
        from simlab.report.files import prepare

        prepare(self.out)

    def save(self, report: "Report") -> dict[str, Any]:
        """Save a report and say where. Return its JSON document, which lists the files."""
        format = None if self.no_figure else self.format
        files = [*map(str, report.save(self.out, format=format, html=self.html, bare=self.bare))]
        print(f"Saved {', '.join(files)}", file=sys.stderr)
        return report.facts | {"files": files}

    def show(self, report: "Report", document: dict[str, Any]) -> None:
        """Print the report's tables, or the document as JSON."""
        from simlab.report import documents

        if self.as_json:
            print(documents.as_json(document), end="")
        else:
            report.show()


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each field of its dataclass parameters, such as `Output`."""
    groups: dict[str, Any] = {}
    options: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            options += inspect.signature(groups[name]).parameters.values()
        else:
            options.append(parameter)

    @functools.wraps(command)
    def ungrouped(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(*(given.pop(field.name) for field in dataclasses.fields(group)))
        command(**given)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in options]
    ungrouped.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return ungrouped


def _number(text: str) -> Any:
    for read in int, float:  # int first, because it keeps every digit of a long seed
        with suppress(ValueError):
            return read(text)
    return text
