"""Share one large batch among the cores."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import loky
import numba
from threadpoolctl import ThreadpoolController

from simlab.kernels.jit import Array

T = TypeVar("T")

# loky counts those that this process may use, within a container's or a job's CPU quota.
CORES: int = min(loky.cpu_count(), numba.config.NUMBA_NUM_THREADS)

_PART = 2**18  # cells; fewer spend their time in Python, and more fall out of the cache
_one_of_many = ContextVar("one_of_many", default=False)


def split(batch: int, cells: int, multiple: int = 1) -> list[slice]:
    """Cut a batch, in which each replication has so many cells, into parts of even size."""
    count = max(1, batch * cells // _PART)
    size = -(-batch // (count * multiple)) * multiple
    return [slice(start, min(start + size, batch)) for start in range(0, batch, size)]


def in_parts(work: Callable[[slice], T], parts: list[slice]) -> list[T]:
    """Return `work` of each part, in order."""
    if len(parts) == 1 or _one_of_many.get():
        return [work(part) for part in parts]
    waiting, results = enumerate(parts), dict[int, T]()

    def drain() -> None:
        try:
            for index, part in waiting:
                results[index] = work(part)
        finally:
            list(waiting)  # after an error or Ctrl-C, the other threads stop too

    with one_core():
        helpers = [_pool(os.getpid()).submit(as_worker, drain) for _ in parts[1:CORES]]
        try:
            drain()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return [results[index] for index in range(len(parts))]


def cut(part: slice, array: Array) -> Array:
    """Return that part of an array, or the whole of one that all replications share."""
    return array[part] if len(array) > 1 else array


@contextmanager
def one_core() -> Iterator[None]:
    """Keep this thread's work, BLAS's included, to one core, since the others are taken."""
    token = _one_of_many.set(True)
    try:
        with single_threaded_blas():
            yield
    finally:
        _one_of_many.reset(token)


def as_worker(work: Callable[..., T], *args: Any) -> T:
    """Call `work` on a pool's thread, which keeps to one core from now on.

    MKL holds a limit for each thread, so the one that is set outside the pool does not reach here.
    """
    _one_of_many.set(True)
    single_threaded_blas()
    return work(*args)


def single_threaded_blas() -> Any:
    """Return a context in which BLAS neither fights our threads nor rounds by its own count."""
    return _blas(len(sys.modules)).limit(limits=1)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return that process's threads, since a forked child has none of its parent's."""
    return ThreadPoolExecutor(CORES, "simlab-part")


@functools.lru_cache(maxsize=1)
def _blas(modules: int) -> Any:
    """Search for libraries, which is slow, again only if an import may have brought one."""
    return ThreadpoolController().select(user_api="blas")
