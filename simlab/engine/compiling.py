"""Compile a trial, if it can be traced and then gives the numbers that it gives by itself."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from simlab.engine.validation import arrays, first_difference, sample
from simlab.generate.generator import Generator
from simlab.kernels.lanes import WIDTH
from simlab.tracing.compiling import compiled
from simlab.tracing.tape import Untraceable

Outputs = Mapping[Any, Any]
Compiled = Callable[[int, int], Outputs | None]  # takes the first replication and how many

_CACHED, _MOST_TILES = 2048, 8  # values at a time; small samples share the cost of each call
_MOST_VALUES = 50_000  # drawn for one replication; a tile of more is not in the cache either
_INSTRUCTIONS_A_VALUE, _FEWEST_INSTRUCTIONS, _MOST_INSTRUCTIONS = 200, 5000, 500_000


def compile_trial(trial: Callable[[Generator], Outputs], seed: int) -> Compiled | None:
    """Return the trial as a program, or else None, and log why not."""
    expected = sample(trial, rng := Generator(seed, WIDTH))
    batch = WIDTH * min(max(_CACHED // (WIDTH * max(rng.stored, 1)), 1), _MOST_TILES)
    budget = min(_FEWEST_INSTRUCTIONS + _INSTRUCTIONS_A_VALUE * rng.stored, _MOST_INSTRUCTIONS)

    def on_traced(start: Any) -> Outputs:
        (traced := Generator(seed, batch)).start = start
        return trial(traced)

    try:
        if rng.stored > _MOST_VALUES:
            raise Untraceable("its samples are too large for the cache")
        program = compiled(on_traced, batch, budget)
        found = program(0, WIDTH)
        if found is None or first_difference(expected, arrays(found, WIDTH), 0) is not None:
            raise Untraceable("what it does depends on the numbers that it draws")
    except (Untraceable, Exception) as cause:  # it has just run soundly on real numbers
        logging.getLogger("simlab").debug(f"The trial is not compiled: {cause}.", exc_info=cause)
        return None
    return program
