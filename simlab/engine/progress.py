"""A progress bar for runs that are long enough to need one."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_PATIENCE = 0.5  # seconds


@contextmanager
def progress_bar(total: int, wanted: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the number of replications done so far."""
    due = time.monotonic() + _PATIENCE
    wanted = wanted and sys.stderr is not None and sys.stderr.isatty()
    bar: Any = None

    def report(done: int) -> None:
        nonlocal bar
        if bar is None and wanted and time.monotonic() > due:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.add_task("Simulating", total=total, completed=done)
            stack.enter_context(bar)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield report
