"""An array that notes what NumPy is asked to do with it. `functions` says what each request means."""

from collections.abc import Callable, Iterator
from typing import Any, NoReturn, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from simlab.kernels.jit import Array
from simlab.tracing.tape import Cells, Tape, Untraceable

# By NumPy's names, with "add.reduce" for a ufunc's method. Each takes NumPy's own arguments.
FUNCTIONS: dict[str, Callable[..., Any]] = {}

_KINDS = np.dtype(float), np.dtype(int), np.dtype(bool)  # each is held as a float
_REARRANGEMENTS = {"reshape", "ravel", "flatten", "transpose", "swapaxes", "squeeze", "copy"}


class Traced(NDArrayOperatorsMixin):
    """Stands for an array of one tile's replications, and has NumPy's operators and methods."""

    def __init__(self, tape: Tape, cells: Any, dtype: Any = float) -> None:
        self.tape, self.cells, self.dtype = tape, np.asarray(cells), np.dtype(dtype)
        if self.dtype not in _KINDS:
            raise Untraceable(f"it computes in {self.dtype}")

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size", "setflags"):
            return getattr(self.cells, name)
        if name in ("T", "mT"):
            return self.at(getattr(self.cells, name))
        if name in _REARRANGEMENTS:
            return lambda *args, **options: self.at(getattr(self.cells, name)(*args, **options))
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return lambda *args, **options: _call(name, self, *args, **options)

    def at(self, cells: Any) -> "Traced":
        """Return the array of this type that has those cells."""
        return Traced(self.tape, cells, self.dtype)

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator["Traced"]:
        return map(self.at, self.cells)

    def __getitem__(self, index: Any) -> "Traced":
        return self.at(self.cells[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        if not np.can_cast(dtype_of(value), self.dtype):
            raise Untraceable(f"it rounds to {self.dtype}")
        self.cells[index] = cells_of(value)

    def __array_ufunc__(
        self, ufunc: Any, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        name = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
        result = _call(name, *inputs, **options)
        if out is None:
            return result
        out[0][...] = result
        return out[0]

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        package = function.__module__.removeprefix("numpy").lstrip(".")
        return _call(f"{package}.{function.__name__}".lstrip("."), *args, **options)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("it needs the drawn numbers themselves, in an if or another library")

    __bool__ = __float__ = __index__ = __repr__ = __format__ = __reduce_ex__ = __array__


def _call(name: str, *args: Any, **options: Any) -> Any:
    if name not in FUNCTIONS:
        raise Untraceable(f"it calls {name}")
    return FUNCTIONS[name](*args, **options)


def cells_of(value: Any) -> Cells:
    """Return the cells of a traced array, or of a constant."""
    if isinstance(value, Traced):
        return value.cells
    if not (type(value) in (np.ndarray, list, tuple, range) or np.isscalar(value)):
        raise Untraceable(f"it computes with a {type(value).__name__}")
    return np.asarray(value).astype(float, casting="safe").astype(complex)


def dtype_of(value: Any) -> np.dtype[Any]:
    """Return the type of a traced array's values, or of a constant's."""
    return value.dtype if isinstance(value, Traced) else np.asarray(value).dtype


def floats(values: Any) -> Array:
    """Return an array of floats, as `np.asarray` does, but leave a traced one traced."""
    found: Any = values if isinstance(values, Traced) else np.asarray(values)
    return cast(Array, found.astype(float, copy=False))
