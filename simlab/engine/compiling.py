"""Compile a trial, if it does nothing but compute, and its program gives the same numbers."""

import dis
import functools
import logging
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from types import CodeType, FrameType
from typing import Any

from simlab.engine.inputs import runs_own_code
from simlab.engine.validation import arrays, first_difference, sample
from simlab.generate.generator import Generator
from simlab.kernels.cores import as_worker
from simlab.kernels.lanes import WIDTH
from simlab.tracing.compiling import compiled
from simlab.tracing.tape import Untraceable

Outputs = Mapping[Any, Any]
Globals = dict[str, Any]
Trial = Callable[[Generator], Outputs]
Compiled = Callable[[int, int], Outputs | None]  # takes the first replication and how many

_AT_A_TIME, _MOST_TILES = 2048, 8  # values; small samples share the cost of each step
_MOST_VALUES = 50_000  # drawn for one replication; a tile of more is not in the cache either
_INSTRUCTIONS_A_VALUE, _FEWEST_INSTRUCTIONS, _MOST_INSTRUCTIONS = 200, 5000, 500_000
_CALCULATORS = {"simlab", "numpy", "scipy", "math", "builtins", "operator", "itertools"}
_CALCULATORS |= {"functools", "dataclasses", "collections", "typing", "copy", "statistics"}


def compile_trial(trial: Trial, seed: int, home: Globals | None) -> Compiled | None:
    """Return the trial as a program, or else None, and log why not.

    `home` is the globals of a trial that runs any of the user's code, which is then watched.
    """
    with ThreadPoolExecutor(1) as thread:  # of its own, whose calls can be watched
        try:
            return thread.submit(as_worker, _compile, trial, seed, home).result()
        except (Untraceable, Exception) as cause:  # any real fault shows without the program
            message = f"The trial is not compiled: {cause}."
            logging.getLogger("simlab").debug(message, exc_info=cause)
            return None


def _compile(trial: Trial, seed: int, home: Globals | None) -> Compiled:
    expected = sample(trial, rng := Generator(seed, WIDTH))
    if (values := max(rng.stored, 1)) > _MOST_VALUES:
        raise Untraceable("its samples are too large for the cache")
    batch = WIDTH * min(max(_AT_A_TIME // (WIDTH * values), 1), _MOST_TILES)
    budget = min(_FEWEST_INSTRUCTIONS + _INSTRUCTIONS_A_VALUE * values, _MOST_INSTRUCTIONS)

    def from_start(start: Any) -> Outputs:
        (traced := Generator(seed, batch)).start = start
        sys.setprofile(None if home is None else functools.partial(_refuse_effects, home))
        try:
            return trial(traced)
        finally:
            sys.setprofile(None)

    program = compiled(from_start, batch, budget)
    found = program(0, WIDTH)
    if found is None or first_difference(expected, arrays(found, WIDTH), 0) is not None:
        raise Untraceable("what it does depends on the numbers that it draws")
    return program


def _refuse_effects(home: Globals, frame: FrameType, event: str, function: Any) -> None:
    """Stop at anything in the user's code that a program would not repeat: a print, a count."""
    own = runs_own_code(frame, home)
    if event == "call" and own:
        if _assigns_elsewhere(frame.f_code):
            raise Untraceable(f"{frame.f_code.co_name} sets an attribute or an outer variable")
        return
    if event == "c_call" and own:
        name, module = function.__name__, function.__module__ or type(function.__self__).__module__
    elif event == "call" and frame.f_back and runs_own_code(frame.f_back, home):
        name, module = frame.f_code.co_name, frame.f_globals.get("__name__", "")
    else:
        return
    if name in ("print", "input", "next") or module.lstrip("_").split(".")[0] not in _CALCULATORS:
        raise Untraceable(f"it calls {name}, which may do more than compute")


@functools.lru_cache(maxsize=256)
def _assigns_elsewhere(code: CodeType) -> bool:
    return any(
        step.opname in ("STORE_ATTR", "STORE_GLOBAL")
        or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars)
        for step in dis.get_instructions(code)
    )
