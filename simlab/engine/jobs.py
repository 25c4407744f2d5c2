"""Carry each condition from where it stands to where it should end."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from simlab.checks import SimlabError, between, choose
from simlab.engine.chunks import chunk_end, chunks, tally_chunk
from simlab.engine.plan import Plan
from simlab.engine.store import Store
from simlab.engine.tallies import Tallies
from simlab.engine.workers import Workers

Target = float | Mapping[str, float]

_SHARES = ("coverage", "rejection")
_FEWEST = 1000  # replications before an MCSE is believed


@dataclass
class Job:
    plan: Plan
    done: int = 0
    tallies: Tallies = field(default_factory=dict)
    finished: bool = False

    def is_precise(self, target: Target) -> bool:
        """Say whether every MCSE aimed at is small enough. An undefined measure has none."""
        found = [(name, it) for tally in self.tallies.values() for _, name, it in tally.measures()]
        names = dict.fromkeys(name for name, _ in found)
        if not names:
            return False
        if isinstance(target, Mapping):
            aims = {choose("measure", name, names): limit for name, limit in target.items()}
        else:
            aims = dict.fromkeys(names.keys() & _SHARES or names, target)
        for name, measure in found:
            if name in aims and measure.reps:
                # An event that has not happened yet has an MCSE of 0, which proves little.
                floor = 1 / measure.reps if name in _SHARES else 0
                if max(measure.mcse, floor) > aims[name]:
                    return False
        return self.done >= _FEWEST


def check_target(target: Target) -> None:
    limits = target.values() if isinstance(target, Mapping) else [target]
    if not limits:
        raise SimlabError(
            "The target MCSE names no measure. Give a number, or one for each measure."
        )
    for limit in limits:
        between("The target MCSE", limit, 0, float("inf"))


def run_jobs(
    jobs: list[Job],
    reps: int,
    target: Target | None,
    workers: Workers,
    store: Store | None,
    report: Callable[[int], None],
) -> None:
    def is_finished(job: Job) -> bool:
        return job.done == reps or (target is not None and job.is_precise(target))

    def tasks() -> Iterator[tuple[tuple[int, int, int], tuple[Any, ...]]]:
        for index, job in enumerate(jobs):
            for start, stop in chunks(job.plan, job.done, reps):
                if job.finished:
                    break
                yield (index, start, stop), (job.plan, start, stop)

    for job in jobs:
        job.finished = is_finished(job)
    for (index, start, stop), tallies in workers.in_order(tally_chunk, tasks()):
        job = jobs[index]
        if job.finished:  # the target was met while this chunk was under way
            continue
        whole = stop == chunk_end(job.plan, start)
        if store and start and not whole:  # a longer run would carry on from here
            store.save(job.plan, start, job.tallies, extendable=True, final=True)
        for key, tally in tallies.items():
            if job.tallies.setdefault(key, tally) is not tally:
                job.tallies[key].merge(tally)
        job.done = stop
        job.finished = is_finished(job)
        if store:
            store.save(job.plan, stop, job.tallies, extendable=whole, final=job.finished)
        report(index * reps + (reps if job.finished else stop))
