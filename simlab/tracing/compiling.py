"""Trace a function, and rebuild its results from what its program emits."""

import dataclasses
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from simlab.kernels import jit, machine
from simlab.tracing.arrays import Deferred, Traced, cells_of
from simlab.tracing.program import Program
from simlab.tracing.tape import START, Tape, Untraceable

Builder = Callable[[Any], Any]  # from a batch's emitted values and flags, to a result


def compiled(function: Callable[[Any], Any], batch: int, budget: int) -> Callable[[int, int], Any]:
    """Return a function of `start` and `count` that computes what `function` would.

    Args:
        function: Takes the first replication's number, and returns arrays for `batch` of them.
            They may lie in dicts, tuples and dataclasses.
        batch: How many replications are computed at a time, a multiple of `lanes.WIDTH`.
        budget: The most instructions that one replication may take.

    Returns:
        A function that returns None for a batch in which an assumption failed: that `x.any()` is
        false, or `x.all()` true.

    Raises:
        Untraceable: If `function` does what a tape cannot hold.
    """
    tape = Tape(batch, budget)

    def record(kernel: jit.kernel[Any, Any], *arguments: Any) -> bool:
        if traced := any(isinstance(argument, Traced) for argument in arguments):
            tape.call(kernel, [a.cells if isinstance(a, Traced) else a for a in arguments])
        return traced

    token = jit.recorder.set(record)
    try:
        build = _emit(function(Traced(tape, START, int)), tape)
    finally:
        jit.recorder.reset(token)
    program = Program(tape)
    return lambda start, count: (emitted := program.run(start, count)) and build(emitted)


def _emit(result: Any, tape: Tape) -> Builder:
    if isinstance(result, Traced | np.ndarray) and result.shape[:1] == (tape.batch,):
        shape, dtype, is_flag = result.shape[1:], result.dtype, result.dtype == bool
        columns = tape.emit(machine.EMIT_FLAG if is_flag else machine.EMIT, cells_of(result))
        return lambda emitted: (
            emitted[is_flag][:, columns].reshape(-1, *shape, order="F").astype(dtype, copy=False)
        )
    if isinstance(result, Traced):
        raise Untraceable("a result does not have the replication first")
    if isinstance(result, Deferred):
        function, inputs = np.errstate(all="ignore")(result.function), _emit(result.arguments, tape)
        return lambda emitted: function(*inputs(emitted))
    if type(result) is tuple:
        items = [_emit(part, tape) for part in result]
        return lambda emitted: tuple(build(emitted) for build in items)
    if isinstance(result, dict):
        parts = {key: _emit(part, tape) for key, part in result.items()}
        return lambda emitted: {key: build(emitted) for key, build in parts.items()}
    if dataclasses.is_dataclass(result):
        kind, fields = cast(Any, type(result)), _emit(vars(result), tape)
        return lambda emitted: kind(**fields(emitted))
    return lambda emitted: result
