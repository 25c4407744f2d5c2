"""Where chunks run: on this machine, or on any executor, such as a Dask client."""

import functools
import os
import pickle
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple, TypeVar

import cloudpickle

from simlab.checks import SimlabError
from simlab.engine.plan import Plan
from simlab.engine.pool import Pool
from simlab.engine.processes import end_with
from simlab.engine.trials import BoundTrial
from simlab.kernels.cores import one_core, single_threaded_blas
from simlab.kernels.memory import keep_freed_memory

T = TypeVar("T")
Task = tuple[T, tuple[Plan, int, int]]  # a label, and a plan with the start and stop of a chunk

_taking_turns = threading.Lock()  # an executor's worker may have several threads


@contextmanager
def running_trials() -> Iterator[None]:
    """Set this process up to call a trial for batch after batch."""
    keep_freed_memory()
    with single_threaded_blas():
        yield


class Workers(NamedTuple):
    """Somewhere to run tasks. `workers` makes one."""

    submit: Callable[..., Any]  # takes work(plan, start, stop, halt) and a task; returns a future
    slots: Callable[[], int]
    expect: Callable[[int | None], None] = lambda draws: None

    def in_order(
        self,
        work: Callable[..., Any],
        tasks: Iterable[Task[T]],
        draws: int | None = None,
        wanted: Callable[[T], bool] = lambda label: True,
    ) -> Iterator[tuple[T, Any]]:
        """Yield each task's label and result. The queue stays short.

        Args:
            work: Called as `work(plan, start, stop)`, and perhaps with an event that halts it.
            tasks: Read as they are needed.
            draws: How many random numbers they take in all, if that is known.
            wanted: Says whether a label's result is still of use, when its turn comes.
        """
        pending: deque[tuple[T, Any]] = deque()

        def oldest(leaving: int) -> Iterator[tuple[T, Any]]:
            while len(pending) > leaving:
                label, future = pending.popleft()
                if wanted(label):
                    yield label, future.result()
                else:
                    future.cancel()

        self.expect(draws)
        try:
            for label, arguments in tasks:
                pending.append((label, self.submit(work, *arguments)))
                yield from oldest(leaving=4 * self.slots())
            yield from oldest(leaving=0)
        finally:
            for _, future in pending:
                future.cancel()


@contextmanager
def workers(plans: list[Plan], count: int, executor: Any = None) -> Iterator[Workers]:
    """Yield `count` workers on this machine, or those of an `executor`."""
    if executor is not None:
        yield _remote(executor, count)
        return
    pool, finished = Pool(plans, count), False
    try:
        yield Workers(pool.submit, lambda: count, pool.expect)
        finished = True
    finally:
        pool.close(wait=finished)


def process_pool(count: int, prepare: Callable[[], object] = bool) -> Any:
    """Return processes that leave Ctrl-C to this one, and end with it. Each calls `prepare`."""
    import loky

    return loky.ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(), prepare))


def _serve(parent: int, prepare: Callable[[], object]) -> None:
    end_with(parent)
    prepare()


def _remote(executor: Any, count: int) -> Workers:
    home, dask = (socket.gethostname(), os.getpid()), hasattr(executor, "nthreads")

    @functools.lru_cache(maxsize=1)
    def pack(trial: BoundTrial) -> bytes:
        try:
            return bytes(cloudpickle.dumps(trial))
        except (TypeError, pickle.PicklingError) as error:
            raise SimlabError(
                f"The trial cannot be sent to another process: {error}. Open files and "
                "connections inside it."
            ) from None

    def submit(work: Callable[..., Any], plan: Plan, start: int, stop: int) -> Any:
        task = cloudpickle.dumps((work, plan[1:], start, stop))
        options = {"pure": False} if dask else {}
        return executor.submit(_run_packed, pack(plan.trial), task, home, **options)

    @functools.lru_cache(maxsize=1)
    def slots(second: int) -> int:  # a cluster may grow, but asking for every chunk is slow
        return max(
            count,
            sum(executor.nthreads().values()) if dask else getattr(executor, "_max_workers", 0),
        )

    return Workers(submit, lambda: slots(int(time.monotonic())))


def _run_packed(packed: bytes, task: bytes, home: tuple[str, int]) -> Any:
    work, settings, start, stop = pickle.loads(task)
    plan = Plan(_unpack(packed, home), *settings)
    with _taking_turns if plan.written else nullcontext(), one_core():
        return work(plan, start, stop)


@functools.lru_cache(maxsize=4)
def _unpack(packed: bytes, home: tuple[str, int]) -> Any:
    trial = pickle.loads(packed)
    if (socket.gethostname(), os.getpid()) != home:  # a worker keeps these settings for good
        keep_freed_memory()
        single_threaded_blas()
    return trial
