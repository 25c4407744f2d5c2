"""Read back everything that a store holds."""

import json
from pathlib import Path

from simlab.checks import SimlabError
from simlab.engine.results import Results
from simlab.engine.store import Record, read_store
from simlab.engine.tallies import Tallies

_Run = dict[str, Record]  # each condition's furthest record


def saved_results(store: str | Path) -> list[Results]:
    """Return all that a store holds, without running anything or changing the file.

    Args:
        store: A file that `simulate(store=)` or `simlab study` wrote.

    Returns:
        One `Results` for each seed and each version of a trial, oldest first.

    Example:
        >>> latest = saved_results("figures/studies.sqlite")[-1]  # doctest: +SKIP
    """
    if not Path(store).is_file():
        raise SimlabError(f"There is no file {store}. Check the path.")
    runs: list[_Run] = []
    for record in read_store(Path(store)):
        fitting = [run for run in reversed(runs) if _belongs(record, run)]
        if not fitting:
            runs.append({})
            fitting = runs[-1:]
        run = max(fitting, key=lambda run: record.condition in run)
        if record.done >= run.get(record.condition, record).done:
            run[record.condition] = record
    return [_results(list(run.values())) for run in runs]


def _belongs(record: Record, run: _Run) -> bool:
    """Say whether nothing shows that a record and a run come from different versions of a trial."""
    other = run.get(record.condition) or next(reversed(run.values()))
    if (record.seed, record.trial) != (other.seed, other.trial) or any(
        other.files.get(file, content) != content for file, content in record.files.items()
    ):
        return False
    return other.condition != record.condition or (
        (record.inputs, record.attempt) == (other.inputs, other.attempt)
        and (record.stretch == other.stretch or record.stretch[0] != other.stretch[0])
    )


def _results(records: list[Record]) -> Results:
    results = Results([], records[0].seed, max(record.done for record in records))
    for record in records:
        results.add_condition(
            json.loads(record.condition), record.done, Tallies.restore(record.tallies), {}
        )
    return results
