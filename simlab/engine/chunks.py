"""Cut a condition's replications into chunks, the unit of work, merging and saving.

The cuts depend on neither the threads nor the number of replications, so every run adds the same
numbers in the same order. They fall on round numbers, so that a finished run can be extended.
"""

import math
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import nullcontext
from typing import Any, NamedTuple, cast

import numpy as np

from simlab.engine.comparison import Comparison, Parts
from simlab.engine.estimate_tally import EstimateTally
from simlab.engine.files_read import reading
from simlab.engine.outputs import Key
from simlab.engine.plan import Plan
from simlab.engine.tallies import Tallies, tally_for
from simlab.engine.validation import check_keys
from simlab.generate.generator import Generator

_LATE, _LONGER = 50, 5  # after so many usual chunks, so many times their length
_MOST_RETURNED = 10**7  # numbers, which each thread holds at once


class Chunk(NamedTuple):
    """The tallies of replications `start` to `stop`, and the files that were read for them."""

    start: int
    stop: int
    tallies: Tallies
    files: set[str]


def chunk_end(plan: Plan, start: int) -> int:
    """Return where the chunk that holds replication `start` ends."""
    length = _length(plan, start)
    return start - start % length + length


def _length(plan: Plan, start: int) -> int:
    """Return a chunk's length, of which its start is a multiple.

    Early chunks are short, for short runs. Late ones that are compiled are long, so that the
    Python between them, which only one core can run at a time, is about 1% of the work.
    """
    longer = _LONGER * plan.chunk
    if start >= _LATE * plan.chunk and longer * plan.returned <= _MOST_RETURNED and plan.compiled:
        return longer
    return int(min(plan.chunk, max(1000, 10 ** (len(str(start)) - 1))))


def chunks(plan: Plan, start: int, reps: int) -> Iterator[tuple[int, int]]:
    """Yield each chunk's start and stop, from `start` to `reps`."""
    while start < reps:
        stop = min(chunk_end(plan, start), reps)
        yield start, stop
        start = stop


def batch_holding(plan: Plan, replication: int, reps: int) -> Generator:
    """Return the generator of the batch in which a run of `reps` computes that replication."""
    length = _length(plan, replication)
    start = replication - replication % length
    first = replication - (replication - start) % plan.batch
    stop = min(first + plan.batch, start + length, reps if replication < reps else math.inf)
    return Generator(plan.seed, int(stop - first), start=first)


def batches(
    plan: Plan, start: int, stop: int, halt: threading.Event | None = None
) -> Iterator[tuple[int, Mapping[Any, Any]]]:
    """Yield each batch's first replication and outputs.

    The first chunk is never compiled, so that a short run spends no time on that.
    """
    if start and (program := plan.program) and (outputs := program(start, stop - start)):
        yield start, outputs
        return
    for first in range(start, stop, plan.batch):
        if halt and halt.is_set():
            raise CancelledError
        yield first, plan.trial(Generator(plan.seed, min(plan.batch, stop - first), start=first))


def tally_chunk(plan: Plan, start: int, stop: int, halt: threading.Event | None = None) -> Chunk:
    """Run replications `start` to `stop`, unless `halt` is set meanwhile."""
    tallies = Tallies({})
    estimates: dict[Key, Any] = {}  # the parts of each, for the whole chunk
    with reading() if plan.stored else nullcontext(set[str]()) as files:
        for first, outputs in batches(plan, start, stop, halt):
            check_keys(plan.keys, outputs)
            tallies = tallies or Tallies({key: tally_for(outputs[key]) for key in plan.keys})
            for key, tally in tallies.items():
                if (parts := tally.add(outputs[key], first)) and plan.all_measures:
                    estimates[key] = _gather(estimates.get(key), parts, first - start, stop - start)
            del outputs, parts  # so that the next batch reuses this memory, still in the cache
    for key, comparison in zip(estimates, Comparison.of(estimates.values()), strict=True):
        cast(EstimateTally, tallies[key]).comparison = comparison
    return Chunk(start, stop, tallies, files)


def _gather(rows: Any, parts: Parts, first: int, length: int) -> Any:
    """Copy a batch's parts into a chunk's rows, unless the batch is the whole chunk."""
    if (count := len(parts[0])) == length:
        return parts
    rows = np.empty((len(parts), length)) if rows is None else rows
    for row, part in zip(rows, parts, strict=True):
        row[first : first + count] = part
    return rows
