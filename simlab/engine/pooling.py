"""Find the line at which a trial pools its replications, as `x.std()` does without an axis.

A call pools them if a larger batch gives it more numbers, and it gives back no more. That shows in
the arrays' sizes, whatever the seed, and however seldom it changes what the trial returns.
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
    """The calls from one site: how many numbers they took and gave back, in all."""

    function: str = ""
    line: int = 0
    count: int = 0
    taken: int = 0
    given: int = 0


class Tracer:
    """Runs a trial, and notes the size of what its own code passes to functions and gets back."""

    def __init__(self, trial: BoundTrial) -> None:
        self._trial = trial
        self._home = getattr(trial.function, "__globals__", None)
        self._sites: dict[Site, _Calls] = defaultdict(_Calls)

    def __call__(self, rng: Generator) -> Mapping[Key, Any]:
        debugger = sys.gettrace()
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
            if event == "return" and taken and _is_measurement(result):
                calls = self._sites[call_site(caller)]
                calls.function, calls.line = frame.f_code.co_name.lstrip("_"), caller.f_lineno
                calls.count += 1
                calls.taken += taken
                calls.given += _size(result)
            return leave

        frame.f_trace_lines = False
        return leave

    def find_pooling(self, smaller: "Tracer") -> str | None:
        """Describe a call that pools, given the same trial's calls in a smaller batch."""
        for site, calls in self._sites.items():
            fewer = smaller._sites.get(site)
            if not fewer or calls.taken <= fewer.taken or calls.given != fewer.given:
                continue
            code, instruction = site[0]
            ends_iteration = calls.count > 1 and _SIZE_OF_A_STEP.search(calls.function)
            if not (ends_iteration or _is_tested(code, instruction, calls.line)):
                return f"{calls.function} on line {calls.line} of {Path(code.co_filename).name}"
        return None


def _size(value: Any) -> int:
    """Return how many numbers an array, a series or a data frame holds, and 0 for all else."""
    size = getattr(value, "size", 0) if hasattr(type(value), "__array__") else 0
    return size if isinstance(size, int) else 0


def _is_measurement(result: Any) -> bool:
    """Tell real numbers from the flags and counts by which a sound trial steers its batch."""
    return _size(result) > 0 and np.asarray(result).dtype.kind == "f"


def _is_tested(code: CodeType, after: int, line: int) -> bool:
    """Say whether an `if`, `while` or `assert` takes the result of that instruction."""
    return any(
        step.offset > after and "POP_JUMP" in step.opname and step.positions.lineno == line
        for step in dis.get_instructions(code)
        if step.positions
    )
