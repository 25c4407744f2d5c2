"""`simlab run`, whose options depend on the experiment that it is given."""

import inspect
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from simlab.checks import SimlabError
from simlab.cli.options import Output, Reps, Seed, Threads, counts
from simlab.user_files import locating_faults

if TYPE_CHECKING:
    from simlab.lesson.experiment import Experiment


class RunCommand(TyperCommand):
    """Finds the experiment's name first, and takes on its options and help before parsing."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.ignore_unknown_options = True
        name = self.make_parser(ctx).parse_args(list(args))[0].get("name")
        ctx.ignore_unknown_options = False
        if not isinstance(name, str) or name.startswith("-") or name == "all":
            return super().parse_args(ctx, args)

        from simlab.lesson.experiment import load

        with locating_faults(name), redirect_stdout(sys.stderr):
            experiment = load(name)
        own = _options(experiment)
        common = {word for option in self.params for word in (option.name, *option.opts)}
        if clash := common & {word for option in own for word in option.opts}:
            raise SimlabError(f"{name} declares {min(clash)}, which is simlab's own. Rename it.")
        self.params, self.help = [*own, *self.params], experiment.lesson
        rest = super().parse_args(ctx, args)
        given = {option.name.removeprefix("own_"): ctx.params.pop(option.name) for option in own}
        ctx.obj = experiment, {name: text for name, text in given.items() if text is not None}
        return rest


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


def run(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME|all|FILE.py", help="What to run.")],
    reps: Reps = None,
    seed: Seed = None,
    threads: Threads = None,
    *,
    output: Output,
) -> None:
    """Run an experiment, and save its figure, table and record.

    `simlab list` names the experiments, and `simlab run NAME --help` shows one's own options.
    """
    given = counts(reps, seed, threads)
    from simlab.lesson import running
    from simlab.lesson.experiment import catalogue

    jobs = [ctx.obj] if ctx.obj else [(experiment, {}) for experiment in catalogue()]
    for experiment, settings in jobs:
        with locating_faults(experiment.source):
            experiment.parameters.read(settings)
    output.prepare()

    runs = []
    for experiment, settings in jobs:
        with locating_faults(experiment.source), redirect_stdout(sys.stderr):
            report = running.run(experiment, **given, **settings)
            runs.append(output.save(report))
        if not output.as_json:
            output.show(report, runs[-1])
    if output.as_json:
        output.show(report, runs[0] if ctx.obj else running.combined(runs))
