"""NumPy's ways to make, rearrange and join traced arrays, none of which takes an instruction."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from simlab.tracing.arrays import FUNCTIONS, Traced, cells_of, implements, result_type, tape_of
from simlab.tracing.tape import UNSET

_REARRANGING: list[Callable[..., Any]] = [
    np.reshape, np.ravel, np.transpose, np.swapaxes, np.moveaxis, np.squeeze, np.expand_dims,
    np.broadcast_to, np.copy, np.take, np.repeat, np.tile, np.flip, np.roll, np.diagonal,
    np.atleast_1d,
]  # fmt: skip
_JOINING: list[Callable[..., Any]] = [np.concatenate, np.stack, np.hstack, np.column_stack]


def _rearranged(function: Callable[..., Any], a: Traced, *args: Any, **options: Any) -> Traced:
    return a.at(function(a.cells, *args, **options))


def _joined(function: Callable[..., Any], arrays: Any, *args: Any, **options: Any) -> Traced:
    cells = function(list(map(cells_of, arrays)), *args, **options)
    return Traced(tape_of(*arrays), cells, result_type(*arrays))


@implements
def _empty_like(a: Traced, dtype: Any = None, order: str = "K", *, shape: Any = None) -> Traced:
    cells = np.full(a.shape if shape is None else shape, UNSET, order="F")
    return Traced(a.tape, cells, a.dtype if dtype is None else dtype)


@implements
def _full_like(a: Traced, value: Any, *args: Any, **options: Any) -> Any:
    out = _empty_like(a, *args, **options)
    out[...] = value
    return out


@implements
def _broadcast_arrays(*arrays: Any) -> tuple[Any, ...]:
    shape = np.broadcast_shapes(*map(np.shape, arrays))
    return tuple(np.broadcast_to(a, shape) for a in arrays)


@implements
def _array_split(a: Traced, *args: Any, **options: Any) -> list[Traced]:
    return list(map(a.at, np.array_split(a.cells, *args, **options)))


FUNCTIONS.update(
    {function.__name__: partial(_rearranged, function) for function in _REARRANGING}
    | {function.__name__: partial(_joined, function) for function in _JOINING},
    shape=lambda a: a.shape,
    ndim=lambda a: a.ndim,
    split=_array_split,
    pad=lambda a, widths: a.at(np.pad(a.cells, widths)),
    zeros_like=lambda a, *args, **options: _full_like(a, False, *args, **options),
    ones_like=lambda a, *args, **options: _full_like(a, True, *args, **options),
)
