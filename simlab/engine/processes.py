"""Processes that compute a run's chunks exactly as this one would, or else decline to.

They import nothing of the user's, not even the main script: a trial travels with all that it uses.
"""

import functools
import io
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import cloudpickle
import psutil

import simlab
from simlab.engine.inputs import is_own, modules_reached
from simlab.engine.plan import Plan, fingerprint, shared_state
from simlab.engine.validation import sample
from simlab.generate.generator import Generator
from simlab.kernels.cores import as_worker
from simlab.kernels.memory import keep_freed_memory

# Replies take the place of standard output, and what a trial prints goes with its errors.
_START = """
import os, sys
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
sys.path.insert(0, sys.argv[1])
from simlab.engine.processes import serve
serve(int(sys.argv[2]), sys.stdin.buffer, replies)
"""
_FOOTPRINT = 250 * 2**20  # bytes of a process that has imported simlab and computed a batch
_COPIES = 3  # of its plans that a process holds while it loads them
_SHARE_FOR_CHECKS, _QUICK_CHECK = 0.02, 0.002  # of a chunk's time; seconds
_CACHED = type(functools.cache(bool))
_packing = threading.Lock()
_serving = False


class Declined(Exception):
    """A process could not load or compute something, for the reason given."""


class Process:
    """One process, which starts at once. It is `load`ed with plans, and then asked for chunks."""

    def __init__(self) -> None:
        home = str(Path(simlab.__file__).parents[1])
        self.child: Any = subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", _START, home, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for this process to act on
        )

    def load(self, packed: bytes) -> None:
        """Hand over what `pack` made, and wait until the process is ready."""
        filters = [
            (action, text, (kind.__module__, kind.__name__), *rest)
            for action, text, kinds, *rest in warnings.filters
            for kind in (kinds if isinstance(kinds, tuple) else [kinds])
        ]
        self._ask(sys.path, filters, packed)

    def compute(self, work: Callable[..., Any], index: int, start: int, stop: int) -> Any:
        """Return `work(plans[index], start, stop)`."""
        return self._ask(work, index, start, stop)

    def _ask(self, *request: Any) -> Any:
        _send(request, self.child.stdin)
        if isinstance(reply := pickle.load(self.child.stdout), Declined):
            raise reply
        return reply


def stop(processes: Collection[Process]) -> None:
    """End these processes, whatever they are doing."""
    for process in processes:
        process.child.kill()
    for process in processes:
        with suppress(OSError), process.child:  # which closes its pipes, and waits for it
            pass


def may_start() -> bool:
    """Say whether this process may have others. One that is itself in a pool may not."""
    return not (_serving or multiprocessing.parent_process())


def room_for(packed: bytes) -> int:
    """Return how many processes, loaded with these plans, fit in half of the free memory."""
    return int(psutil.virtual_memory().available / 2 / (_FOOTPRINT + _COPIES * len(packed)))


def pack(plans: list[Plan]) -> bytes:
    """Pickle plans with the user's modules as they are now, which may not be as on disk."""
    modules = modules_reached(plans[0].trial.function)  # it may import them as it runs
    with _packing, ExitStack() as stack:
        registered = cloudpickle.list_registry_pickle_by_value()
        for name, module in sys.modules.copy().items():
            scope = vars(module) if isinstance(module, ModuleType) else {}
            is_source = str(scope.get("__file__")).endswith(".py") and scope["__name__"] == name
            if is_source and is_own(module) and name not in registered:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(packed := io.BytesIO()).dump((modules, plans))
    return packed.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is _CACHED and is_own(value.__wrapped__):  # which would go by its name
            return functools.lru_cache(**value.cache_parameters()), (value.__wrapped__,)
        return super().reducer_override(value)


def serve(parent: int, requests: IO[bytes], replies: IO[bytes]) -> None:
    """Be a `Process`, until something fails."""
    global _serving
    _serving = sys.dont_write_bytecode = True  # a cache can miss an edit made within a second
    end_with(parent)
    keep_freed_memory()
    try:
        as_worker(_compute, _load(requests), requests, replies)
    except BaseException as error:
        with suppress(OSError):
            _send(Declined(repr(error)), replies)
    os._exit(0)


def _load(requests: IO[bytes]) -> list[Plan]:
    sys.path[:], filters, packed = pickle.load(requests)
    modules, plans = pickle.loads(packed)
    sys.modules.update(modules)
    warnings.resetwarnings()
    for action, text, (module, name), *rest in filters:
        if kind := getattr(sys.modules.get(module), name, None):  # or the trial has no use for it
            warnings.filters.append((action, text, kind, *rest))  # type: ignore[attr-defined]
    return list(plans)


def _compute(plans: list[Plan], requests: IO[bytes], replies: IO[bytes]) -> None:
    plan, checks = _reproduced(plans[0]), _Checks()  # which also loads its kernels
    _send(None, replies)
    while True:
        work, index, start, stop = pickle.load(requests)
        if plans[index] is not plan:
            plan.trial.release()
            plan = _reproduced(plans[index])
        with checks.refusing_writes(plan):
            result = work(plan, start, stop)
        _send(result, replies)


def _reproduced(plan: Plan) -> Plan:
    if fingerprint(sample(plan.trial, Generator(plan.seed, 2, start=1))) != plan.fingerprint:
        raise Declined("the trial gives other numbers in another process")
    return plan


class _Checks:
    """A log of rare events escapes the audit, and what was written to it here would be lost."""

    check = chunk = 0.0  # the seconds that the latest of each took

    @contextmanager
    def refusing_writes(self, plan: Plan) -> Iterator[None]:
        began, before = time.thread_time(), None
        if not plan.written and self.check < max(_QUICK_CHECK, _SHARE_FOR_CHECKS * self.chunk):
            before, self.check = shared_state([plan]), time.thread_time() - began
        yield
        self.chunk = time.thread_time() - began
        if before and shared_state([plan]) != before:
            raise Declined("the trial writes to what its other calls can see")


def _send(message: Any, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def end_with(parent: int) -> None:
    """Leave Ctrl-C to the parent process, and exit if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
