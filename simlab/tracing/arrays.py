"""Arrays that note what NumPy is asked to do with them."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from simlab.kernels.jit import Array
from simlab.tracing.tape import Cells, Tape, Untraceable

# What NumPy's functions, ufuncs and methods mean, by name. The package's other files fill it.
FUNCTIONS: dict[str, Callable[..., Any]] = {}

FLOAT, INTEGER, FLAG = np.dtype(float), np.dtype(int), np.dtype(bool)  # all are held as floats
_REARRANGEMENTS = {"reshape", "ravel", "flatten", "transpose", "swapaxes", "squeeze", "copy"}


class _Numberless(NDArrayOperatorsMixin):
    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("it needs the drawn numbers themselves, for an if or another library")

    __bool__ = __float__ = __index__ = __repr__ = __format__ = __reduce_ex__ = __array__


class Traced(_Numberless):
    """Stands for an array of a batch's values, and has NumPy's operators and methods."""

    def __init__(self, tape: Tape, cells: Any, dtype: Any = FLOAT) -> None:
        self.tape, self.cells, self.dtype = tape, np.asarray(cells), np.dtype(dtype)
        if self.dtype not in (FLOAT, INTEGER, FLAG):
            raise Untraceable(f"it computes in {self.dtype}")

    def at(self, cells: Any) -> "Traced":
        """Return the array of this type that has those cells."""
        return Traced(self.tape, cells, self.dtype)

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size", "setflags"):
            return getattr(self.cells, name)
        if name in ("T", "mT"):
            return self.at(getattr(self.cells, name))
        if name in _REARRANGEMENTS:
            return lambda *args, **options: self.at(getattr(self.cells, name)(*args, **options))
        if name.startswith("_") or not callable(getattr(np.ndarray, name, None)):
            raise AttributeError(name)
        return lambda *args, **options: _meaning(name)(self, *args, **options)

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator["Traced"]:
        return map(self.at, self.cells)

    def __getitem__(self, index: Any) -> "Traced":
        return self.at(self.cells[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        if not np.can_cast(result_type(value), self.dtype):
            raise Untraceable(f"it rounds to {self.dtype}")
        if isinstance(index, Traced) and index.dtype == FLAG and np.isscalar(value):
            index, value = ..., np.where(cast(Any, index.T), value, self.T).T
        self.cells[index] = cells_of(value)

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
        return _meaning(name)(*args, **options)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        name, out = f"{ufunc.__name__}.{method}".removesuffix(".__call__"), options.pop("out", None)
        options.pop("order", None)
        if name not in FUNCTIONS or any(isinstance(each, Deferred) for each in inputs):
            return Deferred.of(ufunc, method, *inputs, **options, out=out)
        result = FUNCTIONS[name](*inputs, **options)
        if out is None:
            return result
        out[0][...] = result
        return out[0]


class Deferred(_Numberless):
    """What a program cannot compute, but NumPy can from its results, such as a p-value.

    It may be indexed, go through further ufuncs, and be returned.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    @classmethod
    def of(cls, ufunc: Any, method: str, *inputs: Any, out: Any = None) -> "Deferred":
        """Put off a ufunc, whose other inputs must be the same for any batch."""
        simple = all(isinstance(each, _Numberless) or np.isscalar(each) for each in inputs)
        if not simple or out or method != "__call__" or ufunc.signature or ufunc.nout > 1:
            raise Untraceable(f"it calls {ufunc.__name__}")
        return cls(ufunc, *(each.copy() if isinstance(each, Traced) else each for each in inputs))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return self.of(ufunc, method, *inputs, **options)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise Untraceable(f"it goes on from {self.function}, which can only be a last step")

    def __getitem__(self, index: Any) -> "Deferred":
        return Deferred(operator.itemgetter(index), self)


def _meaning(name: str) -> Callable[..., Any]:
    if name not in FUNCTIONS:
        raise Untraceable(f"it calls {name}")
    return FUNCTIONS[name]


def implements(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function the meaning of NumPy's of the same name, less the leading underscore.

    It takes NumPy's arguments. One that it lacks is a TypeError, which leaves the trial to NumPy.
    """
    return FUNCTIONS.setdefault(function.__name__.lstrip("_"), function)


def cells_of(value: Any) -> Cells:
    """Return the cells of a traced array, or of a constant."""
    if isinstance(value, Traced):
        return value.cells
    if not (type(value) in (np.ndarray, list, tuple, range) or np.isscalar(value)):
        raise Untraceable(f"it computes with a {type(value).__name__}")
    return np.asarray(value).astype(float, casting="safe").astype(complex)


def tape_of(*values: Any) -> Tape:
    """Return the tape of those values that are traced."""
    return next(value.tape for value in values if isinstance(value, Traced))


def result_type(*values: Any) -> np.dtype[Any]:
    """Return the type that NumPy gives to arithmetic on traced arrays and constants."""
    arrays = (value if isinstance(value, Traced) else np.asarray(value) for value in values)
    return np.result_type(*(array.dtype for array in arrays))


def floats(values: Any) -> Array:
    """Return an array of floats, as `np.asarray` does, but leave a traced one traced."""
    found: Any = values if isinstance(values, Traced) else np.asarray(values)
    return cast(Array, found.astype(float, copy=False))
