"""Tell the caller, or a terminal, how far a run has got."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

_PATIENCE = 0.5  # seconds before a bar appears


class Progress(NamedTuple):
    """How far a run has got.

    Attributes:
        done: The replications that are settled, over all conditions.
        total: The replications asked for, over all conditions.
        draws: The random numbers that the whole run takes, which is a guide to its cost.
    """

    done: int
    total: int
    draws: int


@contextmanager
def reporting(
    wanted: bool | Callable[[Progress], None], total: int, draws: int
) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the replications done. `wanted` is `simulate`'s `progress`."""
    due = time.monotonic() + _PATIENCE
    on_terminal = wanted and sys.stderr is not None and sys.stderr.isatty()
    bar: Any = None

    def report(done: int) -> None:
        nonlocal bar
        if callable(wanted):
            wanted(Progress(done, total, draws))
        elif bar is not None:
            bar.update(bar.task_ids[0], completed=done)
        elif on_terminal and time.monotonic() > due:
            import rich.console
            import rich.progress

            console = rich.console.Console(stderr=True)
            bar = rich.progress.Progress(console=console, transient=True, redirect_stdout=False)
            bar.add_task("Simulating", total=total, completed=done)
            stack.enter_context(bar)

    with ExitStack() as stack:
        report(0)
        yield report
