"""Threads that hand their chunks to processes, once the GIL has cost more than starting them will.

A compiled trial gets every thread. Any other gets as many as keep their cores busy, since a chunk
that a thread has begun cannot be moved. The time that cores stand idle predicts what the rest of
the run would lose, and processes start in the background when that repays them.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import nullcontext, suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from simlab.checks import SimlabError
from simlab.engine import processes
from simlab.engine.plan import Plan
from simlab.kernels.cores import CORES, as_worker
from simlab.kernels.jit import is_compiling

START_UP = 1.5  # seconds for which a new process takes a core
EVIDENCE = 0.2  # seconds of a run, before it is taken to predict the rest
_BYTES_A_SECOND = 2e8  # at which processes take in a trial
_FIRST_LOOK, _LONGEST_LOOK = 0.004, 0.1  # seconds between looks at how busy the cores are
_log = logging.getLogger("simlab")


class _Task(NamedTuple):
    """A chunk to compute, and its future."""

    work: Callable[..., Any]
    plan: Plan
    start: int
    stop: int
    outcome: SimpleQueue[Any]
    wait: Callable[[SimpleQueue[Any]], Any]

    def result(self) -> Any:
        if isinstance(outcome := self.wait(self.outcome), BaseException):
            raise outcome
        return outcome

    def cancel(self) -> None:
        self.outcome.put(CancelledError())


class Pool:
    """Up to `count` threads for these plans, each of which may be joined by a process."""

    def __init__(self, plans: list[Plan], count: int) -> None:
        takes_turns = any(plan.one_at_a_time for plan in plans)
        self._plans, self._count = plans, 1 if plans[0].written and not takes_turns else count
        self._most_threads = 1 if takes_turns else self._count
        self._turn = threading.Lock() if plans[0].written else nullcontext()
        self._tasks: SimpleQueue[_Task | None] = SimpleQueue()
        self._halt, self._changing = threading.Event(), threading.Lock()
        self._threads: dict[int, threading.Thread] = {}  # by their place, as are the next two
        self._started: dict[int, processes.Process] = {}
        self._ready: dict[int, processes.Process] = {}
        self._indices: dict[int, int] = {}  # of the plans, by id
        self._may_start = self._count > 1 and processes.may_start()
        self._compiled = False  # whether the latest chunk is
        self._loading = 0.0  # seconds for a process to take in the plans

    def expect(self, draws: int | None) -> None:
        """Begin a round of tasks that take so many random numbers, if that is known."""
        self._draws, self._begun = draws, 0
        self._watched = self._lost = 0.0
        self._began = self._looked = self._due = time.perf_counter()
        self._cpu = time.process_time()
        self._add_threads(2)

    def submit(self, work: Callable[..., Any], plan: Plan, start: int, stop: int) -> _Task:
        """Queue `work(plan, start, stop, halt)`."""
        self._tasks.put(task := _Task(work, plan, start, stop, SimpleQueue(), self._wait))
        return task

    def close(self, wait: bool) -> None:
        """End every process now, and each thread after its present batch."""
        with self._changing:
            self._halt.set()
        for _ in range(self._count):
            self._tasks.put(None)
        processes.stop(list(self._started.values()))
        for thread in self._threads.values() if wait else ():
            thread.join()

    def _wait(self, outcome: SimpleQueue[Any]) -> Any:
        while True:
            if (now := time.perf_counter()) >= self._due:
                self._look(now)
            with suppress(Empty):
                return outcome.get(timeout=self._due - now)

    def _look(self, now: float) -> None:
        """See how busy the cores have been, and add threads or processes if they would help."""
        cpu, elapsed = time.process_time(), now - self._looked
        busy = (cpu - self._cpu) / max(elapsed, _FIRST_LOOK)
        self._looked, self._cpu = now, cpu
        self._due = now + min(_FIRST_LOOK + (now - self._began) / 4, _LONGEST_LOOK)
        if elapsed < _FIRST_LOOK or self._compiled or self._started or is_compiling():
            return
        # Less than one core means that the threads wait for something other than the GIL.
        self._add_threads(math.ceil(1.7 * busy) if busy > 0.8 else 2 * len(self._threads))
        self._watched += elapsed
        self._lost += elapsed * max(1 - busy / min(self._count, CORES), 0)
        if self._may_start and self._watched >= EVIDENCE and self._repays():
            self._may_start = False
            _in_background(self._start_processes)

    def _repays(self) -> bool:
        """Say whether idle cores will cost more than processes. An open-ended run is half done."""
        to_come = self._draws / max(self._begun, 1) - 1 if self._draws else 1
        return self._lost * to_come > (START_UP + self._loading) * max(self._count / CORES, 1)

    def _add_threads(self, count: int) -> None:
        for place in range(min(count, self._most_threads)):
            self._add_thread(place)

    def _add_thread(self, place: int) -> None:
        with self._changing:
            if place not in self._threads and not self._halt.is_set():
                self._threads[place] = _in_background(as_worker, self._serve, place)

    def _serve(self, place: int) -> None:
        while (task := self._tasks.get()) and not self._halt.is_set():
            self._begun += (task.stop - task.start) * max(task.plan.drawn, 1)
            try:
                if task.outcome.empty():  # or else it is cancelled
                    task.outcome.put(self._compute(place, *task[:4]))
            except BaseException as error:
                task.outcome.put(error)

    def _compute(
        self, place: int, work: Callable[..., Any], plan: Plan, start: int, stop: int
    ) -> Any:
        if process := self._ready.get(place):
            try:
                return process.compute(work, self._indices[id(plan)], start, stop)
            except Exception as error:
                self._give_up(place, error)
                if self._halt.is_set():
                    raise
                if plan.one_at_a_time and isinstance(error, EOFError):  # it may crash this one too
                    raise SimlabError(
                        "A worker process died, perhaps for lack of memory. Use fewer threads."
                    ) from None
            # A fault of the trial's own now recurs here, with the user's traceback.
        elif start:
            self._compiled = True  # until it is known, since tracing holds the GIL only briefly
            self._compiled = plan.compiled
            if self._compiled and len(self._threads) < self._most_threads:
                self._add_threads(self._count)
        with self._turn:
            return work(plan, start, stop, self._halt)

    def _start_processes(self) -> None:
        try:
            packed = processes.pack(self._plans)
            self._loading = len(packed) / _BYTES_A_SECOND
            if not self._repays():
                self._may_start = True  # later, perhaps
                return
            self._indices = {id(plan): index for index, plan in enumerate(self._plans)}
            for place in range(min(self._count, processes.room_for(packed))):
                with self._changing:
                    if not self._halt.is_set():
                        self._started[place] = processes.Process()
                        _in_background(self._warm, place, packed)
        except Exception as error:  # an object may refuse to be pickled in any way that it likes
            _log.debug(f"The run stays on threads: {error!r}.")

    def _warm(self, place: int, packed: bytes) -> None:
        try:
            self._started[place].load(packed)
            self._ready[place] = self._started[place]
            self._add_thread(place)
        except Exception as error:
            self._give_up(place, error)

    def _give_up(self, place: int, cause: Exception) -> None:
        self._ready.pop(place, None)
        processes.stop([self._started.pop(place)])
        _log.debug(f"A thread carries on without its process: {cause!r}.")


def _in_background(work: Callable[..., Any], *args: Any) -> threading.Thread:
    """Start a thread for which the interpreter, after Ctrl-C or an error, will not wait."""
    (thread := threading.Thread(None, work, "simlab", args, daemon=True)).start()
    return thread
