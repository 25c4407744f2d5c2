"""Find the line at which a trial mixes its replications, as `x.std()` does without an axis.

An event hides the numbers behind it, so these are read from the functions that the trial calls.
A call pools the replications if a larger batch gives it more numbers and it gives back no more.
It mixes them if the same row goes in, in two batches, and another comes out. Either shows whatever
the seed, and however seldom it changes what the trial returns.
"""

import dis
import itertools
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import numpy as np

from simlab.engine.inputs import runs_own_code
from simlab.engine.outputs import Key
from simlab.engine.trials import BoundTrial
from simlab.generate.generator import Generator
from simlab.kernels.jit import Array

Site = tuple[tuple[CodeType, int], ...]  # each caller and its instruction, from the innermost

_SIZE_OF_A_STEP = re.compile("max|min|norm|sum")


def call_site(frame: FrameType | None) -> Site:
    """Return where a trial has got to."""
    site = []
    while frame and frame.f_code is not BoundTrial.__call__.__code__:
        site.append((frame.f_code, frame.f_lasti))
        frame = frame.f_back
    return tuple(site)


@dataclass
class _Calls:
    """The calls from one site."""

    function: str
    line: int
    count: int = 0
    taken: int = 0  # numbers, in all
    given: int = 0
    rows: tuple[Array, ...] = ()  # one replication's, in the first call's result and arguments


class Tracer:
    """Runs one batch of a trial, and notes what its own code passes to functions and gets back.

    `witness` is the replication whose rows are kept.
    """

    def __init__(self, trial: BoundTrial, witness: int) -> None:
        self._trial, self._witness = trial, witness
        self._home = getattr(trial.function, "__globals__", None)
        self.sites: dict[Site, _Calls] = {}

    def __call__(self, rng: Generator) -> Mapping[Key, Any]:
        self._rng, debugger = rng, sys.gettrace()
        sys.settrace(self._enter)
        try:
            return self._trial(rng)
        finally:
            sys.settrace(debugger)

    def _enter(self, frame: FrameType, *_: Any) -> Any:
        caller = frame.f_back
        if not caller or frame.f_code.co_name == "__init__":  # whose object is not yet whole
            return None
        if not runs_own_code(caller, self._home):
            return None
        # A decorator, as on SciPy's statistics, takes its arguments in a tuple.
        given = (value if type(value) is tuple else [value] for value in frame.f_locals.values())
        arguments = list(filter(_size, itertools.chain(*given)))

        def leave(frame: FrameType, event: str, result: Any) -> Any:
            if event == "return" and _is_measurement(result):
                self._note(caller, frame.f_code.co_name.lstrip("_"), arguments, result)
            return leave

        frame.f_trace_lines = False
        return leave if arguments else None

    def _note(self, caller: FrameType, function: str, arguments: list[Any], result: Any) -> None:
        calls = self.sites.setdefault(call_site(caller), _Calls(function, caller.f_lineno))
        calls.count += 1
        calls.taken += sum(map(_size, arguments))
        calls.given += _size(result)
        arrays = [np.asarray(array) for array in (result, *arguments)]
        if calls.count == 1 and all(array.shape[:1] == (self._rng.batch,) for array in arrays):
            calls.rows = tuple(np.array(array[self._witness - self._rng.start]) for array in arrays)

    def find_mixing(self, part: "Tracer") -> str | None:
        """Describe the first call that mixes, given the trace of a part of this batch."""
        for site, calls in self.sites.items():
            fewer, (code, instruction) = part.sites.get(site), site[0]
            if fewer and (_pools(calls, fewer, code, instruction) or _mixes(calls, fewer)):
                return f"{calls.function} on line {calls.line} of {Path(code.co_filename).name}"
        return None


def _mixes(larger: _Calls, smaller: _Calls) -> bool:
    shapes = [[row.shape for row in calls.rows] for calls in (larger, smaller)]
    return (
        bool(larger.rows)
        and shapes[0] == shapes[1]
        and all(map(np.array_equal, larger.rows[1:], smaller.rows[1:]))
        and not np.allclose(larger.rows[0], smaller.rows[0], 1e-3, 1e-6, equal_nan=True)
    )


def _pools(larger: _Calls, smaller: _Calls, code: CodeType, instruction: int) -> bool:
    if larger.taken <= smaller.taken or larger.given != smaller.given:
        return False
    ends_iteration = larger.count > 1 and _SIZE_OF_A_STEP.search(larger.function)
    return not (ends_iteration or _is_tested(code, instruction))


def _size(value: Any) -> int:
    """Return how many numbers an array, a series or a data frame holds, and 0 for all else."""
    size = getattr(value, "size", 0) if hasattr(type(value), "__array__") else 0
    return size if isinstance(size, int) else 0


def _is_measurement(result: Any) -> bool:
    """Tell real numbers from the flags and counts by which a sound trial steers its batch."""
    values = np.asarray(result) if _size(result) else None
    return (
        values is not None and values.dtype.kind == "f" and bool((values != np.rint(values)).any())
    )


def _is_tested(code: CodeType, instruction: int) -> bool:
    """Say whether an instruction is within the test of an `if`, `while` or `assert`."""
    spans = [
        ((line or 0, column or 0), (last_line or 0, last_column or 0))
        for line, last_line, column, last_column in code.co_positions()
    ]
    start, end = spans[instruction // 2]
    return any(
        spans[step.offset // 2][0] <= start and end <= spans[step.offset // 2][1]
        for step in dis.get_instructions(code)
        if step.offset > instruction and "POP_JUMP" in step.opname
    )
