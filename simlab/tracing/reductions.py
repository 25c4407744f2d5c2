"""NumPy's sums, extremes and matrix products on traced arrays."""

import math
from collections.abc import Callable
from string import ascii_letters, ascii_lowercase
from typing import Any, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from simlab.kernels import machine
from simlab.kernels.jit import Array
from simlab.tracing.arithmetic import as_flags
from simlab.tracing.arrays import (
    FLAG,
    FUNCTIONS,
    Traced,
    cells_of,
    implements,
    result_type,
    tape_of,
)
from simlab.tracing.tape import Untraceable


def sum_products(a: Any, b: Any, lengths: Any = None) -> Any:
    """Sum a·b over the last axis, or over each run of these lengths along it."""
    tape, dtype = tape_of(a, b), result_type(a, b)
    whole = np.broadcast_shapes(np.shape(a), np.shape(b))[-1:]
    runs = np.array(whole if lengths is None else lengths)
    if dtype == FLAG or runs.min() < 1:
        raise Untraceable("it sums nothing, or products of flags")
    sums = Traced(tape, tape.sum_products(cells_of(a), cells_of(b), runs), dtype)
    return sums[..., 0] if lengths is None else sums


def sparse_product(matrix: Any, columns: Any) -> Array:
    """Return SciPy's sparse matrix times an array (n, ...), traced or not. No row may be empty."""
    if isinstance(columns, Traced):
        matrix = matrix.tocsr()
        found = sum_products(columns[matrix.indices].T, matrix.data, np.diff(matrix.indptr)).T
    else:
        found = (matrix @ columns.reshape(len(columns), -1)).reshape(-1, *columns.shape[1:])
    return cast(Array, found)


def _along_any_axes(of_rows: Callable[..., Any]) -> Callable[..., Any]:
    """Give a function that reduces the last axis NumPy's `axis` and `keepdims`."""

    def function(a: Any, axis: Any = None, *, keepdims: bool = False, **options: Any) -> Any:
        axes = normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
        kept = [j for j in range(a.ndim) if j not in axes]
        result = of_rows(a.transpose(*kept, *axes).reshape(*np.take(a.shape, kept), -1), **options)
        return np.expand_dims(result, axes) if keepdims else result

    return function


def _variance(a: Any, ddof: int = 0) -> Any:
    gaps = a - a.mean(-1, keepdims=True)
    return sum_products(gaps, gaps) / (a.shape[-1] - ddof)


def _extreme(a: Traced, operation: int, initial: float) -> Traced:
    return a.at(a.tape.scan(operation, a.cells, initial)[..., -1])


@implements
def _any(a: Traced, axis: Any = None, *, keepdims: bool = False) -> Any:
    """Take it that nothing in a whole batch is true, as when a check looks for bad values."""
    if axis is not None:
        return as_flags(a).sum(axis, keepdims=keepdims) > 0
    a.tape.guard(as_flags(a).cells)
    return np.False_


@implements
def _cumsum(a: Traced, axis: int) -> Any:
    sums = a.tape.scan(machine.MULTIPLY_ADD, a.cells.swapaxes(axis, -1), 0)
    return Traced(a.tape, sums.swapaxes(axis, -1), result_type(a, 1))


@implements
def _diff(a: Any, *, axis: int = -1) -> Any:
    later, earlier = (a.take(range(j, j + a.shape[axis] - 1), axis) for j in (1, 0))
    return later != earlier if a.dtype == FLAG else later - earlier


@implements
def _einsum(subscripts: str, *operands: Any) -> Any:
    names, kept = _spelt_out(subscripts, [np.ndim(a) for a in operands])
    order, tape = "".join(dict.fromkeys(kept + "".join(names))), tape_of(*operands)
    aligned = []
    for a, name in zip(operands, names, strict=True):
        cells = np.einsum(f"{name}->{''.join(c for c in order if c in name)}", cells_of(a))
        aligned.append(cells[tuple(slice(None) if c in name else None for c in order)])
    shape = np.broadcast_shapes(*(cells.shape for cells in aligned))
    tape.afford(math.prod(shape))
    flat = (np.broadcast_to(cells, shape).reshape(*shape[: len(kept)], -1) for cells in aligned)
    first, *rest = (Traced(tape, cells, result_type(*operands)) for cells in flat)
    return sum_products(first, math.prod(rest[1:], start=rest[0]) if rest else True)


def _spelt_out(subscripts: str, dimensions: list[int]) -> tuple[list[str], str]:
    """Return a letter for each axis of einsum's operands and of its result."""
    given, arrow, kept = subscripts.replace(" ", "").partition("->")
    if not arrow:
        kept = "..." + "".join(sorted(c for c in given if c.isalpha() and given.count(c) == 1))
    names, spare = given.split(","), "".join(c for c in ascii_letters if c not in given)
    dots = [
        spare[: count - len(name.replace("...", ""))][::-1]
        for name, count in zip(names, dimensions, strict=True)
    ]
    names = [name.replace("...", letters) for name, letters in zip(names, dots, strict=True)]
    return names, kept.replace("...", max(dots, key=len))


@implements
def _matmul(a: Any, b: Any) -> Any:
    rows, columns = "i" * (np.ndim(a) > 1), "k" * (np.ndim(b) > 1)
    return _einsum(f"...{rows}j,...j{columns}->...{rows}{columns}", a, b)


@implements
def _tensordot(a: Any, b: Any, axes: int = 2) -> Any:
    letters = ascii_lowercase
    return _einsum(f"{letters[: np.ndim(a)]},{letters[np.ndim(a) - axes :][: np.ndim(b)]}", a, b)


def _reduce_at(a: Any, starts: Any, axis: int = 0) -> Any:
    rows, lengths = a.swapaxes(axis, -1), np.diff(starts, append=a.shape[axis])
    return sum_products(rows[..., starts[0] :], 1, lengths).swapaxes(axis, -1)


FUNCTIONS.update(
    {"add.reduceat": _reduce_at},
    sum=_along_any_axes(lambda a: sum_products(a, 1)),
    mean=_along_any_axes(lambda a: a.sum(-1) / a.shape[-1]),
    var=_along_any_axes(_variance),
    std=_along_any_axes(lambda a, ddof=0: np.sqrt(_variance(a, ddof))),
    max=_along_any_axes(lambda a: _extreme(a, machine.MAXIMUM, -np.inf)),
    min=_along_any_axes(lambda a: _extreme(a, machine.MINIMUM, np.inf)),
    count_nonzero=_along_any_axes(lambda a: as_flags(a).sum(-1)),
    all=lambda a, axis=None, **options: ~_any(~as_flags(a), axis, **options),
    vecdot=lambda a, b: sum_products(a, b),
)
FUNCTIONS["linalg.norm"] = lambda a, *, axis, **options: np.sqrt((a * a).sum(axis, **options))
