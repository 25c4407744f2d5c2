"""Save a run's figure, table and record, without replacing those of any other run."""

import hashlib
import json
import re
import secrets
import tempfile
from pathlib import Path

from simlab.checks import SimlabError
from simlab.lesson.parameters import as_text
from simlab.lesson.running import DEFAULT_SEED, Outcome
from simlab.output import documents
from simlab.plot.slide import render

_LONGEST_STEM = 120


def prepare(folder: Path) -> None:
    """Make the folder, and find out now rather than after the work whether it takes files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _unwritable(folder, error) from None


def save(outcome: Outcome, folder: Path, figure_format: str | None) -> list[Path]:
    """Return the paths of the figure, if there is one, the table and the record."""
    stem = _stem(outcome)
    if _taken(folder / f"{stem}.json", outcome):
        stem = f"{stem}_{_digest(outcome)}"
    table, record = folder / f"{stem}.csv", folder / f"{stem}.json"
    files = [table, record]
    if figure_format:
        files.insert(0, folder / f"{stem}.{figure_format}")
    # The numbers go first, so that they outlive a figure that fails.
    write_atomically(record, documents.as_json(documents.record(outcome, files)).encode())
    write_atomically(table, documents.as_csv(outcome.results.rows).encode())
    if figure_format:
        write_atomically(files[0], render(outcome.figure(), figure_format))
    return files


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        draft.unlink(missing_ok=True)


def _stem(outcome: Outcome) -> str:
    """Return the experiment's name, followed by each setting that is not the default."""
    experiment = outcome.experiment
    defaults = dict(experiment.parameters()) | {"reps": experiment.reps, "seed": DEFAULT_SEED}
    changes = [
        f"{name.replace('_', '-')}={as_text(value)}"
        for name, value in outcome.settings.items()
        if value != defaults[name]
    ]
    stem = "_".join([experiment.name, *changes])
    safe = re.sub(r"[^\w=,.+-]", "_", stem).encode()[:_LONGEST_STEM].decode(errors="ignore")
    return stem if safe == stem else f"{safe}_{_digest(outcome)}"


def _taken(record: Path, outcome: Outcome) -> bool:
    """Say whether a name is in use by something else, such as a user's file of the same name."""
    try:
        return bool(json.loads(record.read_bytes())["command"] != outcome.command)
    except FileNotFoundError:
        return False
    except (OSError, ValueError, KeyError, TypeError):
        return True


def _digest(outcome: Outcome) -> str:
    return hashlib.sha256(outcome.command.encode()).hexdigest()[:8]


def _unwritable(path: Path, error: OSError) -> SimlabError:
    cause = "it is a file, not a folder" if isinstance(error, FileExistsError) else error.strerror
    return SimlabError(f"Cannot write to {path}: {cause}. Choose another folder with --out.")
