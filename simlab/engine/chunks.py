"""Cut a condition's replications into chunks, the unit of work, merging and saving.

The cuts depend on neither the threads nor the number of replications, so every run adds the same
numbers in the same order. They fall on round numbers, so that a finished run can be extended.
"""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from typing import Any

from simlab.engine.outputs import Trial
from simlab.engine.plan import Plan, check_keys
from simlab.engine.tallies import EstimateTally, Tallies, tally_for
from simlab.generate.generator import Generator


def chunk_end(plan: Plan, start: int) -> int:
    """Return where the chunk that begins at `start` ends. Early ones are short, for short runs."""
    return start + min(plan.chunk, max(1000, 10 ** (len(str(start)) - 1)))


def chunks(plan: Plan, start: int, reps: int) -> Iterator[tuple[int, int]]:
    while start < reps:
        stop = min(chunk_end(plan, start), reps)
        yield start, stop
        start = stop


def batches(
    trial: Trial, plan: Plan, start: int, stop: int, halt: threading.Event | None = None
) -> Iterator[tuple[int, Mapping[Any, Any]]]:
    """Yield each batch's first replication and outputs."""
    for first in range(start, stop, plan.batch):
        if halt and halt.is_set():
            raise CancelledError
        yield (
            first,
            trial(
                Generator(plan.seed, min(plan.batch, stop - first), start=first), **plan.condition
            ),
        )


def tally_chunk(
    trial: Trial, plan: Plan, start: int, stop: int, halt: threading.Event | None = None
) -> Tallies:
    tallies: Tallies = {}
    for first, outputs in batches(trial, plan, start, stop, halt):
        check_keys(plan.keys, outputs)
        for key, output in outputs.items():
            if key not in tallies:
                tallies[key] = tally_for(output)(key)
            tallies[key].add(output, first)
        del outputs, output  # so that the next batch reuses this one's memory, still in the cache
    estimates = [it for it in tallies.values() if isinstance(it, EstimateTally)]
    for estimate in estimates if plan.all_measures else []:
        estimate.compare(estimates[0])
    for tally in tallies.values():
        tally.close()
    return tallies
