"""Share one large batch among the cores."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba

from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH

CORES: int = numba.config.NUMBA_DEFAULT_NUM_THREADS
_WORTH_SHARING, _PART = 10**6, 250_000  # cells; a part stays in the cache while it is worked on


def in_parts(work: Callable[[slice], None], batch: int, cells: int) -> None:
    """Call `work` on slices that cover a batch, in which each replication has so many cells."""
    # Off the main thread, this is already one of several workers.
    if batch * cells < _WORTH_SHARING or threading.current_thread() is not threading.main_thread():
        work(slice(0, batch))
        return
    size = max(1, _PART // cells // WIDTH) * WIDTH
    with ThreadPoolExecutor(CORES) as pool:
        list(
            pool.map(
                work, (slice(start, min(start + size, batch)) for start in range(0, batch, size))
            )
        )


def cut(part: slice, *arrays: Array) -> list[Array]:
    """Return that part of each array, or the whole of one that all replications share."""
    return [array[part] if len(array) > 1 else array for array in arrays]
