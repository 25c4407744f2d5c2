"""`simlab study`."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from simlab.checks import DEFAULT_SEED, MAX_REPS, MAX_SEED, SimlabError, whole
from simlab.cli.options import Output, Reps, Seed, Threads, counts
from simlab.user_files import locating_faults

STORE = "studies.sqlite"
_REPS, _REPS_FOR_A_TARGET = 10_000, 10**8


def study(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml|FILE.py", help="The study.")],
    new: Annotated[bool, typer.Option("--new", help="Write a commented starter to FILE.")] = False,
    reps: Reps = None,
    seed: Seed = None,
    target_mcse: Annotated[
        str | None,
        typer.Option(
            metavar="X|MEASURE=X,...", help="Run each condition until its MCSEs are this small."
        ),
    ] = None,
    power: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Find the n that gives this power.")
    ] = None,
    replay: Annotated[
        int | None,
        typer.Option(metavar="N", help="Rerun one replication, counted from 0, and save its data."),
    ] = None,
    where: Annotated[
        str | None,
        typer.Option(metavar="NAME=X,...", help="The conditions to replay.  [default: all]"),
    ] = None,
    estimates: Annotated[
        bool, typer.Option("--estimates", help="Also save every replication's estimates.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    threads: Threads = None,
    *,
    output: Output,
) -> None:
    """Run a simulation study. The same command resumes it, and a longer one extends it."""
    from simlab.report import documents
    from simlab.study import loading, planning, replications, summary
    from simlab.study.running import Run

    if new:
        loading.write_starter(file)
        print(f"Wrote {file}. Edit it, then give it to simlab study.", file=sys.stderr)
        return
    given, target = counts(reps, seed, threads), _target(target_mcse)
    modes = [power is not None, replay is not None, target is not None or estimates]
    if sum(modes) > 1 or (where and replay is None):
        raise SimlabError(
            "--power, --replay with --where, and a full run are separate commands. Choose one."
        )

    with locating_faults(str(file)), _chatter_on_stderr():
        loaded = loading.load(file)
        usual_reps = _REPS if loaded.reps is None else loaded.reps
        usual_reps = usual_reps if target is None else _REPS_FOR_A_TARGET
        usual_seed = DEFAULT_SEED if loaded.seed is None else loaded.seed
        count = whole("reps", given.get("reps", usual_reps), 1, MAX_REPS)
        start = whole("seed", given.get("seed", usual_seed), 0, MAX_SEED)
        output.prepare()
        with _client(scheduler) as executor:
            run = Run(loaded, count, start, output.out / STORE, given.get("threads"), executor)
            if power is not None:
                report = planning.plan(run, power)
            elif replay is not None:
                number = whole("--replay", replay, 0, MAX_REPS)
                report = replications.report_replay(run, number, _pairs(where or ""))
            else:
                results, report = summary.summarise(run, target)
            attachments = {}
            if estimates:
                factors = dict.fromkeys(name for it in loaded.conditions for name in it)
                attachments["_estimates.csv"] = lambda: documents.csv_parts(
                    replications.estimates(run, results), factors
                )
            document = output.save(replace(report, source=file.name, attachments=attachments))
    output.show(report, document)


@contextmanager
def _chatter_on_stderr() -> Iterator[None]:
    """Keep what a trial prints, here or in worker processes, out of the results."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _pairs(text: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in text.split(",") if part.strip()]
    return {name.strip(): value.strip() for name, _, value in pairs}


def _target(text: str | None) -> Any:
    try:
        if text is None or "=" not in text:
            return None if text is None else float(text)
        return {name: float(limit) for name, limit in _pairs(text).items()}
    except ValueError:
        raise SimlabError(
            f"--target-mcse cannot be {text!r}. Write 0.001, or bias=0.01,coverage=0.001."
        ) from None


@contextmanager
def _client(address: str | None) -> Iterator[Any]:
    if not address:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise SimlabError(
            '--scheduler needs Dask. From simlab\'s folder, run: pip install ".[dask]"'
        ) from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SimlabError(
            f"Cannot reach the scheduler: {error}. Check the address and its TLS settings."
        ) from None
    with client:
        if not client.nthreads():
            print("Waiting for the scheduler to have a worker.", file=sys.stderr)
        try:
            yield client
        except (CancelledError, distributed.KilledWorker) as error:
            raise SimlabError(
                f"The cluster lost the work: {error}. Run the same command to carry on."
            ) from None
