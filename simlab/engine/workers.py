"""Run chunks of replications on threads, and merge them in an order that never varies."""

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

from threadpoolctl import ThreadpoolController

from simlab.engine.outputs import Key, Trial
from simlab.engine.plan import Plan, check_keys
from simlab.engine.tallies import Tally, tally_for
from simlab.generate.generator import Generator

Tallies = dict[Key, Tally]

_BATCHES_PER_CHUNK, _REPS_PER_CHUNK = 16, 32_768  # a chunk's results wait in memory


def single_threaded_blas() -> Any:
    """Return a context in which BLAS neither fights our threads nor rounds by its own count."""
    return _thread_pools().limit(limits=1, user_api="blas")


@functools.cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def run_chunk(
    trial: Trial, plan: Plan, seed: int, start: int, stop: int, halt: threading.Event
) -> Tallies:
    tallies: Tallies = {}
    for first in range(start, stop, plan.batch):
        if halt.is_set():
            raise CancelledError
        last = min(first + plan.batch, stop)
        outputs = trial(Generator(seed, last - first, start=first), **plan.condition)
        check_keys(plan.keys, outputs)
        for key, output in outputs.items():
            if key not in tallies:
                tallies[key] = tally_for(output)(key, output, start, stop)
            tallies[key].add(output, first, last)
        del outputs, output  # so that the next batch reuses this one's memory, still in the cache
    for tally in tallies.values():
        tally.close()
    return tallies


def run_plans(
    trial: Trial,
    plans: list[Plan],
    seed: int,
    reps: int,
    threads: int,
    report: Callable[[int], None],
) -> list[Tallies]:
    totals: list[Tallies] = [{} for _ in plans]
    pending: deque[tuple[int, int, Future[Tallies]]] = deque()
    halt, pool = threading.Event(), ThreadPoolExecutor(threads, "simlab")

    def merge_oldest() -> None:
        index, stop, future = pending.popleft()
        for key, tally in future.result().items():
            if totals[index].setdefault(key, tally) is not tally:
                totals[index][key].merge(tally)
        report(index * reps + stop)

    try:
        for index, start, stop in _chunks(plans, reps):
            future = pool.submit(run_chunk, trial, plans[index], seed, start, stop, halt)
            pending.append((index, stop, future))
            if len(pending) > 3 * threads:  # a bounded queue keeps memory flat
                merge_oldest()
        while pending:
            merge_oldest()
    finally:
        halt.set()
        pool.shutdown(wait=False, cancel_futures=True)
    return totals


def _chunks(plans: list[Plan], reps: int) -> Iterator[tuple[int, int, int]]:
    """Yield (condition, start, stop). Each is small beside the run so far, so no core idles."""
    for index, plan in enumerate(plans):
        start, most = 0, max(1, min(_BATCHES_PER_CHUNK, _REPS_PER_CHUNK // plan.batch))
        while start < reps:
            batches = min(1 + start // plan.batch // 32, most)
            stop = min(start + batches * plan.batch, reps)
            yield index, start, stop
            start = stop
