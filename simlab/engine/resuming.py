"""Save each condition's progress, and reuse only what is shown to be the same work.

That takes three things: the same values within the trial's reach, the same content in the files
that it read, and the same tallies when the first chunk is computed again.
"""

import json
import logging
import platform
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import simlab
from simlab.checks import listed
from simlab.digests import Digests, differences, digest, file_digest
from simlab.engine.chunks import Chunk, chunk_end
from simlab.engine.inputs import TRIAL, snapshot
from simlab.engine.labels import Labels
from simlab.engine.plan import Plan
from simlab.engine.store import Record, Store, open_store
from simlab.engine.tallies import Tallies
from simlab.kernels.lanes import CPU

_INTERVAL = 1.0  # seconds between commits
_MOST_NAMED = 3
_MACHINE = {
    "CPU": CPU,
    "Python": platform.python_version(),
    "NumPy": np.__version__,
    "simlab": simlab.__version__,
}
_SEED = "they have another seed"
_LONGER = "a longer run's totals cannot be cut short"
_FRESH = "a fresh start was asked for"
_ROUTINE = _SEED, _LONGER, _FRESH  # reasons that call for no warning
_log = logging.getLogger("simlab")


@dataclass
class _Entry:
    """What is known of one condition."""

    condition: str
    inputs: Digests
    records: list[Record]
    stretch: tuple[int, str] = (0, "")
    attempt: int = 0
    provisional: list[tuple[str, str]] = field(default_factory=list)  # until it gets further


class Journal:
    """One run's dealings with a store. Conditions go by their place among the plans."""

    def __init__(
        self, store: Store, plans: list[Plan], files: set[str], identity: str | None, fresh: bool
    ) -> None:
        self._store, self._plans, self._fresh = store, plans, fresh
        inputs = snapshot({TRIAL: plans[0].trial.function, "the identity": identity})
        for name in plans[0].written:  # a log or a scratch pad is no input
            inputs.pop(name, None)
        self._trial = digest(json.dumps(inputs, sort_keys=True))
        self._on_disk: Digests = {}
        self._files: Digests = {}
        self.note_files(files)
        labels = Labels([plan.condition for plan in plans]).conditions
        self._entries = [
            _Entry(text, inputs | _own_inputs(plan), store.read(text))
            for plan, label in zip(plans, labels, strict=True)
            for text in [json.dumps(label, sort_keys=True)]
        ]
        self._reused, self._passed_over = 0, Counter[str]()
        self._waiting: list[Record] = []
        self._outdated: list[tuple[str, str]] = []
        self._due = time.monotonic() + _INTERVAL

    def has_records(self, index: int) -> bool:
        """Say whether anything is saved for a condition, to be checked against its first chunk."""
        return bool(self._entries[index].records)

    def note_files(self, files: Iterable[str]) -> None:
        """Count these among the files that the results depend on."""
        self._files |= {file: self._content(file) for file in files}

    def resume(self, index: int, first: Chunk, reps: int) -> tuple[int, Tallies] | None:
        """Return the furthest saved point on the way to `reps`, given the first chunk anew."""
        entry, length = self._entries[index], min(chunk_end(self._plans[index], 0), reps)
        entry.stretch = length, digest(json.dumps(first.tallies.state()))
        records, entry.records = entry.records, []
        changes = [(self._changes(record, entry, first.files), record) for record in records]
        seed = self._plans[index].seed
        same = [record for changed, record in changes if record.seed == seed and not changed]
        entry.attempt = max((record.attempt + self._fresh for record in same), default=0)
        usable = [
            record
            for record in same
            if (record.attempt, record.stretch) == (entry.attempt, entry.stretch)
            and (record.done == reps or (record.extendable and record.done < reps))
        ]
        if not usable:
            self._explain(entry, seed, changes)
            return None
        record = max(usable, key=lambda record: record.done)
        self.note_files(record.files)
        self._reused += record.done
        entry.provisional = [record.key for record in usable if not record.final]
        return record.done, Tallies.restore(record.tallies)

    def _content(self, file: str) -> str:
        if file not in self._on_disk:
            self._on_disk[file] = file_digest(file)
        return self._on_disk[file]

    def _changes(self, record: Record, entry: _Entry, files_read: set[str]) -> list[str]:
        """Name what differs from the run that saved a record."""
        on_disk = {file: self._content(file) for file in record.files}
        # A module is read only once in a session, and is among the values anyway.
        unseen = [file for file in files_read - on_disk.keys() if not file.endswith(".py")]
        return differences(record.inputs | record.files, entry.inputs | on_disk) + sorted(unseen)

    def _explain(self, entry: _Entry, seed: int, changes: list[tuple[list[str], Record]]) -> None:
        """Note why the nearest record is of no use."""
        if not changes:
            return
        changed, record = min(
            reversed(changes),
            key=lambda pair: (pair[1].seed != seed, len(pair[0]), -pair[1].attempt, -pair[1].done),
        )
        others = [
            f"{name} {record.machine.get(name)}" for name in differences(record.machine, _MACHINE)
        ]
        if self._fresh:
            reason = _FRESH
        elif record.seed != seed:
            reason = _SEED
        elif not record.inputs:
            reason = "an earlier simlab saved them without a record of what the trial reads"
        elif changed:
            names = [*changed[:_MOST_NAMED], *["more"] * (len(changed) > _MOST_NAMED)]
            reason = f"{listed(names)} {'has' if len(names) == 1 else 'have'} changed"
        elif record.stretch[0] == entry.stretch[0] and record.stretch != entry.stretch:
            reason = "their first replications now come out differently"
        elif record.done > entry.stretch[0]:
            reason = _LONGER
        else:
            return  # no more than has just been computed again
        if others and record.inputs and reason not in _ROUTINE:
            reason += f", and they were computed with another {listed(others)}"
        self._passed_over[reason] += record.done

    def announce(self) -> None:
        """Say what is reused, and why anything else is not."""
        if self._reused:
            _log.info(f"Reusing {self._reused:,} replications from {self._store.path}.")
        for reason, count in self._passed_over.most_common(_MOST_NAMED):
            level = logging.INFO if reason in _ROUTINE else logging.WARNING
            _log.log(level, f"Not using {count:,} replications in {self._store.path}: {reason}.")

    def save(self, index: int, done: int, tallies: Tallies, extendable: bool, final: bool) -> None:
        """Keep a condition's tallies, if a run ends with them or a commit is due."""
        entry, due = self._entries[index], time.monotonic() > self._due
        if final or due:
            record = Record(
                self._plans[index].seed, entry.condition, self._trial, entry.inputs,
                dict(self._files), entry.stretch, entry.attempt, _MACHINE,
                done, extendable, final, tallies.state(),
            )  # fmt: skip
            self._waiting.append(record)
            self._outdated += entry.provisional
            entry.provisional = [] if final else [record.key]
        if due:
            self.commit()

    def commit(self) -> None:
        """Write what is waiting."""
        self._store.write(self._waiting, self._outdated)
        self._waiting, self._outdated, self._due = [], [], time.monotonic() + _INTERVAL


def _own_inputs(plan: Plan) -> Digests:
    """Return what one condition depends on, beyond its label and what all conditions share."""
    objects = {
        f"the grid's {name}": digest(json.dumps(snapshot({name: value})))
        for name, value in plan.trial.values.items()
        if not isinstance(value, str | int | float)
    }
    sizes = {
        "the batch size": str((plan.batch, plan.chunk)),
        "all_measures": str(plan.all_measures),
    }
    return objects | sizes


@contextmanager
def open_journal(path: Path, *run: Any) -> Iterator[Journal]:
    """Open a store for a run, given as to `Journal`. Leaving commits it, even by Ctrl-C."""
    with open_store(path) as store:
        journal = Journal(store, *run)
        try:
            yield journal
        except KeyboardInterrupt:
            _log.info(f"Progress is saved in {path}. The same command carries on.")
            raise
        finally:
            journal.commit()
