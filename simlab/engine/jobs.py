"""Carry each condition from where it stands to where it should end."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from simlab.checks import SimlabError, between, choose
from simlab.engine.chunks import Chunk, chunk_end, chunks, tally_chunk
from simlab.engine.moments import Measure
from simlab.engine.plan import Plan
from simlab.engine.resuming import Journal
from simlab.engine.tallies import Tallies
from simlab.engine.workers import Task, Workers

Target = float | Mapping[str, float]

_SHARES = ("coverage", "rejection")
_FEWEST = 1000  # replications before an MCSE is believed
_FEWEST_EVENTS = 10  # and times that an event has happened, and not happened


@dataclass
class Job:
    """One condition's progress: its first `done` replications are in `tallies`."""

    plan: Plan
    done: int = 0
    tallies: Tallies = field(default_factory=lambda: Tallies({}))
    finished: bool = False
    exact: Mapping[tuple[str, str], float] = field(default_factory=dict)  # as its design knows

    def is_precise(self, target: Target) -> bool:
        """Say whether every MCSE aimed at is small enough. An undefined measure has none."""
        rows = [row for tally in self.tallies.values() for row in tally.measures()]
        if not rows:
            return False
        names = dict.fromkeys(name for _, name, _ in rows)
        if isinstance(target, Mapping):
            limits = {choose("measure", name, names): limit for name, limit in target.items()}
            aims = [(measure, limits[name]) for _, name, measure in rows if name in limits]
        else:
            # A share is all there is to know of an event, and the headline of an estimate.
            events = {method for method, name, mean in rows if name == "mean" and _is_share(mean)}
            aims = [
                (measure, target)
                for method, name, measure in rows
                if _is_share(measure) or (method not in events and not names.keys() & _SHARES)
            ]
        return self.done >= _FEWEST and not any(_doubt(measure) > aim for measure, aim in aims)


def _is_share(measure: Measure) -> bool:
    """Say whether a mean has the variance that only zeros and ones have."""
    share, mcse, reps = measure
    return math.isclose(mcse * mcse * (reps - 1), share * (1 - share), rel_tol=1e-6)


def _doubt(measure: Measure) -> float:
    """Return an MCSE, or more for an event that has been too rare for its MCSE to be believed."""
    share, mcse, reps = measure
    if _is_share(measure) and min(share, 1 - share) * reps < _FEWEST_EVENTS:
        return _FEWEST_EVENTS / reps
    return mcse


def check_target(target: Target) -> None:
    """Refuse a target MCSE that is not positive, or that names no measure."""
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
    journal: Journal | None,
    report: Callable[[int], None],
) -> None:
    """Run every job to `reps` or its `target`, and `report` how many replications are settled."""

    def tasks(indices: list[int], only_first: bool = False) -> Iterator[Task[int]]:
        for index in indices:
            job = jobs[index]
            for start, stop in chunks(job.plan, job.done, reps):
                if job.finished or (only_first and start):
                    break
                yield index, (job.plan, start, stop)

    def is_unfinished(index: int) -> bool:
        return not jobs[index].finished  # it may meet the target with further chunks in the queue

    def advance(index: int, chunk: Chunk) -> None:
        job = jobs[index]
        whole, saved = chunk.stop == chunk_end(job.plan, chunk.start), None
        if journal:
            journal.note_files(chunk.files)
            if not chunk.start:
                saved = journal.resume(index, chunk, reps)
            elif not whole:  # a longer run would carry on from here
                journal.save(index, chunk.start, job.tallies, extendable=True, final=True)
        if chunk.start:
            job.done = chunk.stop
            job.tallies.merge(chunk.tallies)
        else:
            job.done, job.tallies = saved or (chunk.stop, chunk.tallies)
        job.finished = job.done == reps or (target is not None and job.is_precise(target))
        if journal and not saved:
            journal.save(index, job.done, job.tallies, extendable=whole, final=job.finished)
        if job.finished and (design := job.plan.trial.design):
            job.exact = design.exact(job.plan.seed)
            job.plan.trial.release()

    everything = list(range(len(jobs)))
    if journal:
        begun = list(filter(journal.has_records, everything))
        for index, chunk in workers.in_order(tally_chunk, tasks(begun, only_first=True)):
            advance(index, chunk)
        journal.announce()
    draws = None if target else sum((reps - job.done) * max(job.plan.drawn, 1) for job in jobs)
    for index, chunk in workers.in_order(tally_chunk, tasks(everything), draws, is_unfinished):
        advance(index, chunk)
        report(index * reps + (reps if jobs[index].finished else chunk.stop))
