"""Try a trial on a few replications, to learn how each condition should run."""

import random
from typing import Any, NamedTuple

import numpy as np

from simlab.digests import Digests, differences, digest
from simlab.engine.audit import assigns_outside, audit
from simlab.engine.compiling import Compiled
from simlab.engine.inputs import TRIAL, snapshot
from simlab.engine.outputs import Key, Trial
from simlab.engine.trials import BoundTrial, bind
from simlab.engine.validation import Arrays, sample
from simlab.generate.generator import Generator
from simlab.kernels.lanes import WIDTH
from simlab.watching import Watch, watching

# Values drawn for one batch. Fewer spend their time in Python; more fall out of the cache.
_STORED, _DRAWN = 500_000, 4_000_000
_LARGEST_BATCH = 50_016
_CHUNKS = [digit * 10**power for power in range(5) for digit in (1, 2, 5)] + [10**5]
_BATCHES_IN_A_CHUNK = 8
_MEMORY_VALUES = 2**25
_AUDIT_BATCH, _SLOW_BATCH = 47, 13
_DESIGNS_KEPT = 16  # with their factors, between planning and running


class Plan(NamedTuple):
    """How to run one condition. Nothing in it depends on the threads or the replications.

    Attributes:
        trial: What computes a batch.
        condition: The values that the grid gave.
        seed: Of the random streams.
        batch: The replications in one call of the trial.
        chunk: The most replications in one task.
        keys: The names of the outputs.
        drawn: The random numbers in one replication.
        all_measures: Whether to compare the estimates, as Morris, White and Crowther do.
        one_at_a_time: Whether the trial uses `each`, and so holds the GIL.
        returned: The numbers in one replication's outputs.
        fingerprint: Of two replications' numbers, which another process must reproduce.
        written: The names of what the trial writes to, which its other calls can see.
        stored: Whether progress is saved, for which the files that it reads are noted.
        own_batch: Whether the caller chose the batch size, and so wants the trial itself called.
    """

    trial: BoundTrial
    condition: dict[str, Any]
    seed: int
    batch: int
    chunk: int
    keys: tuple[Key, ...]
    drawn: int
    all_measures: bool
    one_at_a_time: bool
    returned: int
    fingerprint: str
    written: tuple[str, ...] = ()
    stored: bool = False
    own_batch: bool = False

    @property
    def program(self) -> Compiled | None:
        """What computes any batch in one call, without the GIL. It is made when first asked for."""
        barred = self.written or self.one_at_a_time or self.own_batch
        return None if barred else self.trial.program(self.seed)

    @property
    def compiled(self) -> bool:
        """Whether there is a `program`, so that threads suffice."""
        return self.program is not None


def make_plans(
    trial: Trial,
    conditions: list[dict[str, Any]],
    seed: int,
    batch: int | None = None,
    all_measures: bool = False,
    audited: bool = True,
) -> list[Plan]:
    """Plan each condition, and refuse a trial that is unsound. The arguments are `simulate`'s."""
    plans, free_form = [], []
    for condition in conditions:
        plan, pair = _plan(bind(trial, condition), condition, seed, batch, all_measures)
        if audited and plan.trial.is_free_form:
            free_form.append((plan, pair))
        plans.append(plan)
        if len(plans) > _DESIGNS_KEPT:
            plan.trial.release()
    if not free_form:
        return plans

    # Caches are filled by now, so what changes from here on changes with every batch. Going
    # backwards ends on another condition, in case that is all that the trial writes down.
    before = shared_state(plans)
    for plan, pair in reversed(free_form):
        size = max(min(_DRAWN // max(plan.drawn, 1), plan.batch, _AUDIT_BATCH), 4)
        audit(plan.trial, seed, size, pair)
        if len(plans) > _DESIGNS_KEPT:
            plan.trial.release()
    written = tuple(differences(before, shared_state(plans)))
    if (code := getattr(plans[0].trial.function, "__code__", None)) and assigns_outside(code):
        written += ("a variable outside it",)
    return [plan._replace(written=written) for plan in plans]


def _plan(
    trial: BoundTrial, condition: dict[str, Any], seed: int, batch: int | None, all_measures: bool
) -> tuple[Plan, Arrays]:
    rng = Generator(seed, 2, start=1)
    with watching() as watch:
        pair = sample(trial, rng)
    size = _batch_size(rng, watch, batch or (_SLOW_BATCH if watch.one_at_a_time else None))
    chunk = max(length for length in _CHUNKS if length <= _BATCHES_IN_A_CHUNK * size)
    facts = size, chunk, tuple(pair), rng.drawn, all_measures, watch.one_at_a_time
    outputs = sum(part[0].size for parts in pair.values() for part in parts), fingerprint(pair)
    return Plan(trial, condition, seed, *facts, *outputs, own_batch=batch is not None), pair


def fingerprint(numbers: Arrays) -> str:
    """Return a digest of a batch's numbers."""
    return digest(*(part.tobytes() for parts in numbers.values() for part in parts))


def shared_state(plans: list[Plan]) -> Digests:
    """Digest what a trial could write to: all that it reaches, and the libraries' generators."""
    values = {id(value): value for plan in plans for value in plan.trial.values.values()}
    legacy: Any = np.random.get_state()  # noqa: NPY002
    generators = {"random": str(hash(random.getstate())), "np.random": digest(legacy[1].tobytes())}
    return snapshot({TRIAL: plans[0].trial.function, "the grid": [*values.values()]}) | generators


def _batch_size(probe: Generator, watch: Watch, wanted: int | None) -> int:
    # A few draws may make many rows, as when each cluster gets a sign.
    stored, drawn = max(probe.stored, watch.rows, 1), max(probe.drawn, watch.rows, 1)
    if wanted and wanted < WIDTH:
        return wanted
    cached = min(_STORED // stored, _DRAWN // drawn, _LARGEST_BATCH)
    # Factoring a design costs about as much as fitting a response for each of its terms.
    wanted = wanted or max(cached, 2 * watch.refactored_terms)
    # An odd number of tiles keeps successive rows from competing for the same cache sets.
    return max(1, min((wanted // WIDTH | 1) * WIDTH, _MEMORY_VALUES // drawn))
