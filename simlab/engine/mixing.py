"""Find the line at which a trial mixes its replications, as `x.std()` does without an axis.

An event hides the numbers behind it, so these are read from the functions that the trial calls.
A call pools the replications if a larger batch gives it more numbers and it gives back no more.
It mixes them if a replication's row of its result differs between batches. Either shows whatever
the seed, and however seldom it changes what the trial returns.
"""

import dis
import re
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import numpy as np

from simlab.engine.inputs import is_library
from simlab.engine.outputs import Key
from simlab.engine.trials import BoundTrial
from simlab.generate.generator import Generator
from simlab.kernels.jit import Array

Site = tuple[tuple[CodeType, int], ...]  # each caller and its instruction, from the innermost

_SIZE_OF_A_STEP = re.compile("max|min|norm|sum")
_COLUMNS_KEPT = 8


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

    function: str = ""
    line: int = 0
    count: int = 0
    taken: int = 0  # numbers, in all
    given: int = 0
    rows: Array | None = None  # some of the result, if there was one, with a row a replication


class Tracer:
    """Runs one batch of a trial, and notes what its own code passes to functions and gets back."""

    def __init__(self, trial: BoundTrial) -> None:
        self._trial = trial
        self._home = getattr(trial.function, "__globals__", None)
        self._sites: dict[Site, _Calls] = defaultdict(_Calls)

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
        if caller.f_globals is not self._home and is_library(caller.f_code.co_filename):
            return None
        taken = sum(map(_size, frame.f_locals.values()))

        def leave(frame: FrameType, event: str, result: Any) -> Any:
            # Flags and counts are left alone, since a sound trial steers its batch by them.
            if event == "return" and _size(result) and np.asarray(result).dtype.kind == "f":
                self._note(caller, frame.f_code.co_name.lstrip("_"), taken, np.asarray(result))
            return leave

        frame.f_trace_lines = False
        return leave if taken else None

    def _note(self, caller: FrameType, function: str, taken: int, result: Array) -> None:
        calls, batch = self._sites[call_site(caller)], self._rng.batch
        calls.function, calls.line, calls.rows = function, caller.f_lineno, None
        calls.count += 1
        calls.taken += taken
        calls.given += result.size
        if calls.count == 1 and result.shape[:1] == (batch,):
            calls.rows = result.reshape(batch, -1)[:, -_COLUMNS_KEPT:].copy()

    def find_mixing(self, part: "Tracer") -> str | None:
        """Describe the first call that mixes, given the trace of a part of this batch."""
        for site, calls in self._sites.items():
            if site in part._sites and (
                _pools(calls, part._sites[site], *site[0]) or self._differs(site, part)
            ):
                return (
                    f"{calls.function} on line {calls.line} of {Path(site[0][0].co_filename).name}"
                )
        return None

    def _differs(self, site: Site, part: "Tracer") -> bool:
        ours, theirs = self._sites[site].rows, part._sites[site].rows
        if ours is None or theirs is None or self._rng.drawn != part._rng.drawn:
            return False
        ours = ours[part._rng.start :][: len(theirs)]
        return ours.shape == theirs.shape and not np.allclose(ours, theirs, 1e-3, 1e-6, True)


def _pools(larger: _Calls, smaller: _Calls, code: CodeType, instruction: int) -> bool:
    if larger.taken <= smaller.taken or larger.given != smaller.given:
        return False
    ends_iteration = larger.count > 1 and _SIZE_OF_A_STEP.search(larger.function)
    return not (ends_iteration or _is_tested(code, instruction))


def _size(value: Any) -> int:
    """Return how many numbers an array, a series or a data frame holds, and 0 for all else."""
    size = getattr(value, "size", 0) if hasattr(type(value), "__array__") else 0
    return size if isinstance(size, int) else 0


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
