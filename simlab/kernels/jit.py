"""Compile kernels on first use, and keep the machine code between runs."""

import functools
import inspect
import logging
import pickle
import threading
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import caching, serialize
from numba.extending import intrinsic as numba_intrinsic
from numpy.typing import NDArray

from simlab.kernels.compiler import Compiler, register_helper

P = ParamSpec("P")
T = TypeVar("T")

Array = NDArray[np.float64]


def _input(ndim: int) -> Any:
    return types.Array(types.float64, ndim, "A", readonly=True, aligned=False)


# A kernel's annotations are its one signature, so no layout or literal compiles it again.
In1 = Annotated[Array, _input(1)]
In2 = Annotated[Array, _input(2)]
In3 = Annotated[Array, _input(3)]
Out1 = Annotated[Array, types.float64[:]]
Out2 = Annotated[Array, types.float64[:, :]]
Out3 = Annotated[Array, types.float64[:, :, :]]
Scratch = Annotated[Array, types.float64[:, :, ::1]]
Tiles = Annotated[Array, types.float64[:, :, :, ::1]]
Counts = Annotated[NDArray[np.int64], types.int64[::1]]
Key = Annotated[NDArray[np.uint64], types.uint64[::1]]
Instructions = Annotated[NDArray[np.uint32], types.uint32[:, ::1]]
Flags = Annotated[NDArray[np.bool_], types.boolean[:, ::1]]
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}

# Kernels never allocate, so they need no reference counting.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_compiling = threading.RLock()
_compile_seconds = 0.0

# While a trial is traced, this is offered each call, and says whether it has put it off.
recorder: ContextVar[Callable[..., bool] | None] = ContextVar("recorder", default=None)


def is_compiling() -> bool:
    """Say whether another thread is compiling a kernel, or loading one."""
    if free := _compiling.acquire(blocking=False):
        _compiling.release()
    return not free


def clock() -> float:
    """Return seconds that do not count compiling, once any that is under way has finished."""
    with _compiling:
        return time.monotonic() - _compile_seconds


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a helper that emits its own LLVM instructions."""
    return cast(Callable[..., Any], numba_intrinsic(function))


def inline(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a helper that kernels call."""
    register_helper(function)
    return function


class kernel(Generic[P, T]):
    """Mark a function that Python or another kernel calls. It runs without the GIL."""

    def __init__(self, function: Callable[P, T]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._compiled: Any = None
        self.hints = [each.annotation for each in inspect.signature(function).parameters.values()]

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        if (record := recorder.get()) and record(self, *args, **kwargs):
            return cast(T, None)
        result: T = (self._compiled or self._load())(*args, **kwargs)
        return result

    @property
    def machine_code(self) -> Any:
        """Numba's record of the compiled function."""
        return next(iter((self._compiled or self._load()).overloads.values()))

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._load())

    def _load(self) -> Any:
        global _compile_seconds
        if threading.current_thread() is threading.main_thread():
            # Ctrl-C lands on the main thread, and inside LLVM's callbacks it would be lost.
            pool = ThreadPoolExecutor(1)
            loading = pool.submit(self._load)
            pool.shutdown(wait=False)
            return loading.result()
        with _compiling:
            began = clock()
            self._compiled = self._compiled or _compile(self._function, self.hints)
            _compile_seconds += clock() - began
        return self._compiled


def _compile(function: Callable[..., Any], hints: list[Any]) -> Any:
    dispatcher = numba.njit(nogil=True, pipeline_class=Compiler, **_OPTIONS)(function)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # no folder is writable
        _announce()
    dispatcher.compile(tuple(_SCALARS.get(hint) or hint.__metadata__[0] for hint in hints))
    dispatcher.disable_compile()
    return dispatcher


@functools.cache
def _announce() -> None:
    logging.getLogger("simlab").info("Compiling for this machine, which takes a few seconds.")


@functools.cache
def _sources() -> int:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


class _Checksummed(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Machine code that is damaged, or another CPU's, unpickles quietly and crashes the process.

    Numba keeps the CPU in a separate index, which a race on a shared disk can point at any entry.
    """

    # Not in the package's folder: that would outlive an uninstall, and shadow the next install.
    _locator_classes = tuple(
        kind for kind in caching.CacheImpl._locator_classes if "InTree" not in kind.__name__
    )

    def reduce(self, result: Any) -> tuple[int, bytes]:
        data = serialize.dumps(super().reduce(result))
        return self._checksum(result.codegen, data), data

    def rebuild(self, context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, data = payload
        sound = checksum == self._checksum(context.codegen(), data)
        return super().rebuild(context, pickle.loads(data)) if sound else None

    def _checksum(self, codegen: Any, data: bytes) -> int:
        key = self.filename_base, codegen.magic_tuple(), numba.__version__, _sources()
        return zlib.crc32(data, zlib.crc32(repr(key).encode()))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, made to cost at worst a recompile."""

    _impl_class = _Checksummed

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, int]:
        # Numba watches only the kernel's own file, and would miss an edit to a helper's.
        return super()._index_key(signature, codegen), _sources()

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            if found := self._load_overload(signature, context):
                return found
        _announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            try:
                super().save_overload(signature, result)
            except Exception:  # saving reads the index first, and that may be the damaged file
                self.flush()
                super().save_overload(signature, result)
