"""`simlab study`."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from simlab.checks import SimlabError, printable
from simlab.cli.options import Counts, Output, argument, option, switch
from simlab.user_files import locating_faults

STORE = "studies.sqlite"


def study(
    file: Annotated[Path, argument("FILE.toml|FILE.py", "The study.")],
    new: Annotated[bool, switch("--new", "Write a commented starter to FILE.")] = False,
    target_mcse: Annotated[
        str | None, option("X|MEASURE=X,...", "Run each condition until its MCSEs are this small.")
    ] = None,
    power: Annotated[float | None, option("SHARE", "Find the n that gives this power.")] = None,
    solve: Annotated[
        str | None, option("KEY", "What --power finds, such as clusters.  [default: n]")
    ] = None,
    replay: Annotated[
        int | None, option("N", "Rerun one replication, counted from 0, and save its data.")
    ] = None,
    where: Annotated[
        str | None, option("NAME=X,...", "The conditions to replay.  [default: all]")
    ] = None,
    estimates: Annotated[
        bool, switch("--estimates", "Also save every replication's estimates.")
    ] = False,
    fresh: Annotated[
        bool, switch("--fresh", "Compute everything again, whatever is saved.")
    ] = False,
    scheduler: Annotated[str | None, option("ADDRESS", "Run on this Dask scheduler.")] = None,
    *,
    counts: Counts,
    output: Output,
) -> None:
    """Run a simulation study. The same command resumes it, and a longer one extends it."""
    from simlab.study.api import run_study
    from simlab.study.loading import write_starter

    if new:
        write_starter(file)
        print(f"Wrote {file}. Edit it, then give it to simlab study.", file=sys.stderr)
        return
    given: dict[str, Any] = counts.given() | {
        "target_mcse": _target(target_mcse),
        "estimates": estimates,
        "fresh": fresh,
        "power": power,
        "solve": solve,
        "replay": replay,
        "where": _pairs(where or ""),
    }
    output.prepare()
    with locating_faults(file), _chatter_on_stderr(), _client(scheduler) as executor:
        report = run_study(file, store=output.out / STORE, executor=executor, **given)
        document = output.save(report)
        if call := report.rsimsum_call(document["files"][-1]):
            print(f"To summarise the estimates in R:\n{printable(call)}", file=sys.stderr)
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
