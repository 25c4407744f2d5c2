"""Commands that take lessons by name, and with them each lesson's own options."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperCommand

from simlab.checks import SimlabError
from simlab.user_files import locating_faults

if TYPE_CHECKING:
    from simlab.lesson.experiment import Experiment
    from simlab.lesson.lecture import Lecture


class LessonCommand(TyperCommand):
    """Finds the lessons that `names` gives, and takes on their options before parsing the rest."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = {name: _load(name) for name in self._names(ctx, args) if name != "all"}
        common = {word for option in self.params for word in (option.name, *option.opts)}
        own: dict[str, Any] = {}
        for name, experiment in named.items():
            options = _options(experiment)
            if clash := common & {word for option in options for word in option.opts}:
                raise SimlabError(
                    f"{name} declares {min(clash)}, which is simlab's own. Rename it."
                )
            own = {option.name: option for option in options} | own
            self.help = experiment.lesson if self.name == "run" else self.help
        self.params = [*own.values(), *self.params]
        rest = super().parse_args(ctx, args)
        given = {name.removeprefix("own_"): ctx.params.pop(name) for name in own}
        ctx.obj = named, {name: text for name, text in given.items() if text is not None}
        return rest

    def _names(self, ctx: Any, args: list[str]) -> Iterator[str]:
        """Yield the arguments, passing over options that are not yet known and their values."""
        ctx.ignore_unknown_options = True
        found, left, _ = self.make_parser(ctx).parse_args(list(args))
        ctx.ignore_unknown_options = False
        names = found.get("names")
        words = iter([names, *left] if isinstance(names, str) else names or ())
        for word in words:
            if not word.startswith("-"):
                yield word
            elif "=" not in word:
                next(words, None)


@contextmanager
def running(source: str) -> Iterator[None]:
    """Name the line of any fault in a user's lesson, and keep what it prints out of the results."""
    with locating_faults(source), redirect_stdout(sys.stderr):
        yield


def lectures(ctx: typer.Context, names: list[str], counts: dict[str, Any]) -> list["Lecture"]:
    """Return the lessons that were named, each with those of the settings that it has."""
    from simlab.lesson.experiment import catalogue
    from simlab.lesson.lecture import Lecture

    named, settings = ctx.obj
    chosen: dict[str, Lecture] = {}
    for name in names:
        for experiment in catalogue() if name == "all" else [named[name]]:
            own = {
                key: settings[key] for key in experiment.parameters.model_fields & settings.keys()
            }
            with running(experiment.source):
                try:
                    chosen[experiment.source] = Lecture(experiment, own, **counts)
                except SimlabError as error:
                    error.args = (f"{experiment.name}: {error}",) if len(names) > 1 else error.args
                    raise
    return list(chosen.values())


def _load(source: str) -> "Experiment":
    from simlab.lesson.experiment import load

    with running(source):
        return load(source)


def _options(experiment: "Experiment") -> list[Any]:
    """Declare each parameter as a text option. `Parameters.read` converts and checks it."""
    from simlab.lesson.parameters import flag, is_list, limits
    from simlab.report.digits import as_text

    declared = []
    for name, field in experiment.parameters.model_fields.items():
        facts = [
            str(limits(field)),
            "" if field.default is None else f"default: {as_text(field.default)}",
        ]
        note = "; ".join(filter(None, facts))
        option = typer.Option(
            None,
            flag(name),
            metavar="A,B,..." if is_list(field) else "VALUE",
            help=f"{field.description or ''}  [{note}]",
        )
        kind = inspect.Parameter.KEYWORD_ONLY
        declared.append(inspect.Parameter(f"own_{name}", kind, default=option, annotation=str))

    def template() -> None: ...

    template.__signature__ = inspect.Signature(declared)  # type: ignore[attr-defined]
    holder = typer.Typer(add_completion=False, rich_markup_mode=None)
    holder.command()(template)
    return typer.main.get_command(holder).params
