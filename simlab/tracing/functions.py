"""NumPy's functions on traced arrays, in terms of the machine's few operations and of each other.

An argument that is not listed here raises a TypeError, and so leaves the trial to NumPy itself.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from simlab.kernels import machine
from simlab.tracing.arrays import FUNCTIONS, Traced, cells_of, dtype_of
from simlab.tracing.tape import UNSET, Tape, Untraceable


def _implements(function: Callable[..., Any]) -> Callable[..., Any]:
    FUNCTIONS[function.__name__.lstrip("_")] = function
    return function


def _tape(*values: Any) -> Tape:
    return next(value.tape for value in values if isinstance(value, Traced))


def _type(*values: Any) -> np.dtype[Any]:
    return np.result_type(*map(dtype_of, values))


def _apply(operation: int, dtype: Any, *operands: Any) -> Traced:
    """Apply an operation. Without a `dtype`, the result has that of the operands."""
    tape = _tape(*operands)
    return Traced(tape, tape.apply(operation, *map(cells_of, operands)), dtype or _type(*operands))


def _real(operation: int, *operands: Any) -> Traced:
    return _apply(operation, np.result_type(_type(*operands), np.float16), *operands)


def _flag(value: Any) -> Any:
    return value if dtype_of(value) == bool else np.not_equal(value, 0)


def _bitwise(logical: Any) -> Callable[..., Any]:
    def function(*operands: Any) -> Any:
        if _type(*operands) != bool:
            raise Untraceable("it works on the bits of whole numbers")
        return logical(*operands)

    return function


@_implements
def _add(a: Any, b: Any) -> Any:
    return a | b if _type(a, b) == bool else _apply(machine.MULTIPLY_ADD, _type(a, b), a, 1, b)


@_implements
def _multiply(a: Any, b: Any) -> Traced:
    return _apply(machine.MULTIPLY_ADD, _type(a, b), a, b, -0.0)


@_implements
def _power(a: Any, b: Any) -> Any:
    if np.isscalar(b) and isinstance(a, Traced) and 2 * b in range(-16, 17):  # type: ignore[operator]
        a, (whole, half) = a.astype(_type(a, b, 1)), divmod(abs(float(b)), 1)  # type: ignore[arg-type]
        parts = [a] * int(whole) + ([np.sqrt(a)] if half else []) or [np.ones_like(a)]
        product = functools.reduce(np.multiply, parts).copy()
        return 1 / product if b < 0 else product  # type: ignore[operator]
    if _type(a, b) != float or np.less(a, 0).any():
        raise Untraceable("it raises whole or negative numbers to a power")
    exponent = b * np.log(a)
    return np.exp(exponent if np.isscalar(b) else np.where((a == 1) | (b == 0), 0.0, exponent))


@_implements
def _astype(a: Traced, dtype: Any, order: str = "K", copy: bool = True) -> Any:
    if np.dtype(dtype) == bool:
        a = _flag(a)
    elif np.dtype(dtype) != float and a.dtype == float:
        if not (abs(a) < 2**53).all():
            raise Untraceable("it rounds vast numbers")
        a = np.where(a < 0, np.ceil(a), np.floor(a))  # type: ignore[assignment]
    return Traced(a.tape, a.cells.copy("K") if copy else a.cells, dtype)


@_implements
def _where(flags: Any, yes: Any, no: Any) -> Traced:
    return _apply(machine.WHERE, _type(yes, no), _flag(flags), yes, no)


@_implements
def _nan_to_num(a: Traced) -> Any:
    most = np.finfo(float).max
    return np.where(np.isnan(a), 0.0, np.clip(a, -most, most))


FUNCTIONS.update(
    subtract=lambda a, b: _apply(machine.MULTIPLY_ADD, _type(a, b), b, -1, a),
    maximum=functools.partial(_apply, machine.MAXIMUM, None),
    absolute=functools.partial(_apply, machine.ABSOLUTE, None),
    floor=functools.partial(_apply, machine.FLOOR, None),
    divide=functools.partial(_apply, machine.DIVIDE, float),
    less=functools.partial(_apply, machine.LESS, bool),
    less_equal=functools.partial(_apply, machine.LESS_EQUAL, bool),
    sqrt=functools.partial(_real, machine.SQRT),
    exp=functools.partial(_real, machine.EXP),
    log=functools.partial(_real, machine.LOG),
    negative=lambda a: a * -1,
    square=lambda a: a * a,
    reciprocal=lambda a: 1 / a,
    ceil=lambda a: -np.floor(-a),
    minimum=lambda a, b: -np.maximum(np.negative(a), np.negative(b)),
    clip=lambda a, low, high: np.minimum(
        np.maximum(a, -np.inf if low is None else low), np.inf if high is None else high
    ),
    expit=lambda a: 1 / (1 + np.exp(-a)),
    greater=lambda a, b: np.less(b, a),
    greater_equal=lambda a, b: np.less_equal(b, a),
    equal=lambda a, b: np.less_equal(a, b) & np.less_equal(b, a),
    not_equal=lambda a, b: ~np.equal(a, b),
    isnan=lambda a: ~np.less_equal(a, a),
    isfinite=lambda a: abs(a) < np.inf,
    logical_not=lambda a: _apply(machine.MULTIPLY_ADD, bool, _flag(a), -1, 1),
    logical_and=lambda a, b: _multiply(_flag(a), _flag(b)),
    logical_or=lambda a, b: np.maximum(_flag(a), _flag(b)),
    invert=_bitwise(np.logical_not),
    bitwise_and=_bitwise(np.logical_and),
    bitwise_or=_bitwise(np.logical_or),
)


def _reduction(of_rows: Callable[..., Any]) -> Callable[..., Any]:
    """Give a function that reduces the last axis NumPy's `axis` and `keepdims`."""

    def function(a: Traced, axis: Any = None, *, keepdims: bool = False, **options: Any) -> Any:
        axes = normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
        kept = [j for j in range(a.ndim) if j not in axes]
        rows = a.transpose(*kept, *axes).reshape(*(a.shape[j] for j in kept), -1)
        result = of_rows(rows, **options)
        return np.expand_dims(result, axes) if keepdims else result

    return function


def _sum_products(a: Any, b: Any, lengths: Any = None) -> Traced:
    """Sum a·b over the last axis, or over each run of these lengths along it."""
    tape, whole = _tape(a, b), lengths is None
    length = np.broadcast_shapes(np.shape(a), np.shape(b))[-1]
    lengths = np.array([length]) if whole else lengths
    if _type(a, b) == bool or lengths.min() < 1:
        raise Untraceable("it sums nothing, or only flags")
    sums = Traced(tape, tape.sum_products(cells_of(a), cells_of(b), lengths), _type(a, b))
    return sums[..., 0] if whole else sums


@_implements
def _cumsum(a: Traced, axis: int) -> Any:
    sums = a.tape.scan(machine.MULTIPLY_ADD, a.cells.swapaxes(axis, -1), 0)
    return Traced(a.tape, sums.swapaxes(axis, -1), _type(a, 1))


def _variance(a: Traced, ddof: int = 0) -> Any:
    gaps = a - a.mean(-1, keepdims=True)
    return _sum_products(gaps, gaps) / (a.shape[-1] - ddof)


@_implements
def _any(a: Traced, axis: Any = None, keepdims: bool = False) -> Any:
    """Take it that nothing in a whole batch is true, as when a check looks for bad values."""
    if axis is not None:
        return _flag(a).sum(axis, keepdims=keepdims) > 0
    a.tape.guard(_flag(a).cells)
    return np.False_


FUNCTIONS.update(
    sum=_reduction(lambda a: _sum_products(a, 1)),
    mean=_reduction(lambda a: a.sum(-1) / a.shape[-1]),
    var=_reduction(_variance),
    std=_reduction(lambda a, ddof=0: np.sqrt(_variance(a, ddof))),
    max=_reduction(lambda a: a.at(a.tape.scan(machine.MAXIMUM, a.cells, -np.inf)[..., -1])),
    min=_reduction(lambda a: -(-a).max(-1)),
    count_nonzero=_reduction(lambda a: _flag(a).sum(-1)),
    all=lambda a, axis=None, keepdims=False: ~_any(~_flag(a), axis, keepdims),
    vecdot=_sum_products,
    diff=lambda a, *, axis=-1: np.subtract(
        *(a.take(range(j, j + a.shape[axis] - 1), axis) for j in (1, 0))
    ),
)
FUNCTIONS["linalg.norm"] = lambda a, *, axis, keepdims=False: np.sqrt(
    (a * a).sum(axis, keepdims=keepdims)
)


def _reduce_at(a: Traced, starts: Any, axis: int = 0) -> Traced:
    lengths = np.diff(starts, append=a.shape[axis])
    return _sum_products(a.swapaxes(axis, -1)[..., starts[0] :], 1, lengths).swapaxes(axis, -1)  # type: ignore[no-any-return]


FUNCTIONS["add.reduceat"] = _reduce_at


@_implements
def _einsum(subscripts: str, *operands: Any) -> Any:
    given, arrow, kept = subscripts.replace(" ", "").partition("->")
    names = given.split(",")
    spare = [chr(code) for code in range(ord("A"), ord("Z")) if chr(code) not in given]
    extra = [
        np.ndim(a) - len(name.replace("...", "")) for a, name in zip(operands, names, strict=True)
    ]
    if not arrow:
        kept = "..." + "".join(sorted(c for c in given if c.isalpha() and given.count(c) == 1))
    names = [
        name.replace("...", "".join(spare[:count][::-1]))
        for name, count in zip(names, extra, strict=True)
    ]
    kept = kept.replace("...", "".join(spare[: max(extra)][::-1]))
    order = "".join(dict.fromkeys(kept + "".join(names)))
    aligned = [
        np.einsum(f"{name}->{''.join(c for c in order if c in name)}", cells_of(a))[
            tuple(slice(None) if c in name else None for c in order)
        ]
        for a, name in zip(operands, names, strict=True)
    ]
    shape, tape = np.broadcast_shapes(*(cells.shape for cells in aligned)), _tape(*operands)
    tape.afford(math.prod(shape))
    *others, last = (
        Traced(
            tape, np.broadcast_to(cells, shape).reshape(*shape[: len(kept)], -1), _type(*operands)
        )
        for cells in aligned
    )
    return _sum_products(math.prod(others[1:], start=others[0]) if others else 1, last)


@_implements
def _matmul(a: Any, b: Any) -> Any:
    rows, columns = "i" * (np.ndim(a) > 1), "k" * (np.ndim(b) > 1)
    return _einsum(f"...{rows}j,...j{columns}->...{rows}{columns}", a, b)


def _rearranging(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, *args, **options: a.at(function(a.cells, *args, **options))


def _joining(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda arrays, *args, **options: Traced(
        _tape(*arrays), function(list(map(cells_of, arrays)), *args, **options), _type(*arrays)
    )


@_implements
def _full_like(
    a: Traced, fill: Any, dtype: Any = None, order: str = "K", *, shape: Any = None
) -> Traced:
    cells = np.full(a.shape if shape is None else shape, UNSET, order="F")
    out = Traced(a.tape, cells, dtype or a.dtype)
    if fill is not None:
        out[...] = fill
    return out


for _name in ["reshape", "ravel", "transpose", "swapaxes", "moveaxis", "squeeze", "expand_dims", "broadcast_to", "copy", "take", "repeat", "tile", "flip", "roll", "diagonal"]:
    FUNCTIONS[_name] = _rearranging(getattr(np, _name))
for _name in "concatenate", "stack", "hstack", "column_stack":
    FUNCTIONS[_name] = _joining(getattr(np, _name))
FUNCTIONS.update(
    shape=lambda a: a.shape,
    ndim=lambda a: a.ndim,
    pad=lambda a, widths: a.at(np.pad(a.cells, widths)),
    empty_like=lambda a, *args, **options: _full_like(a, None, *args, **options),
    zeros_like=lambda a, *args, **options: _full_like(a, False, *args, **options),
    ones_like=lambda a, *args, **options: _full_like(a, True, *args, **options),
)
