"""Compute one replication again, as a run computed it, and keep its data."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from simlab.engine.chunks import batch_holding
from simlab.engine.outputs import Key
from simlab.engine.plan import Plan
from simlab.engine.validation import arrays, first_difference
from simlab.generate.generator import Generator
from simlab.generate.keep import Keep
from simlab.watching import watching


class Replay(NamedTuple):
    """A batch that holds the wanted replication, and that replication's data.

    Attributes:
        outputs: The batch's.
        start: The batch's first replication.
        data_sets: The columns of each data set that was fitted, and then of any `Keep`.
    """

    outputs: Mapping[Key, Any]
    start: int
    data_sets: list[dict[str, Any]]


def replay(plan: Plan, replication: int, reps: int) -> Replay:
    """Return a replication, counted from 0, as a run of `reps` has it."""
    alone, design = Generator(plan.seed, 1, start=replication), plan.trial.design
    with watching(wants_data=not design) as watch:
        outputs, start = plan.trial(alone), replication
    fitted = [design.data(plan.seed, replication)] if design else watch.data_sets
    if plan.trial.is_free_form:
        # A loop that draws until the whole batch is content moves the streams that follow it.
        rng = batch_holding(plan, replication, reps)
        batch, place = plan.trial(rng), replication - rng.start
        together, apart = arrays(batch, rng.batch), arrays(outputs, 1)
        if rng.drawn != alone.drawn or first_difference(together, apart, place) is not None:
            outputs, start, fitted = batch, rng.start, []
    kept = {
        str(key): output.values[replication - start]
        for key, output in outputs.items()
        if isinstance(output, Keep) and isinstance(output.values, np.ndarray)
    }
    return Replay(outputs, start, fitted + [kept] * bool(kept))
