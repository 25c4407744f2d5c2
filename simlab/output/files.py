"""Save a run's figure, table and record, without replacing those of any other run."""

import functools
import hashlib
import json
import re
import secrets
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simlab.checks import SimlabError
from simlab.lesson.parameters import as_text
from simlab.lesson.running import DEFAULT_SEED, Outcome
from simlab.output import documents
from simlab.plot.slide import render

if TYPE_CHECKING:
    from simlab.analysis.report import Report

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
        stem = f"{stem}_{_digest(outcome.command)}"
    record = functools.partial(documents.record, outcome)
    return _write(folder, stem, figure_format, record, outcome.results.rows, outcome.figure)


def save_report(
    report: "Report", source: str, folder: Path, figure_format: str | None
) -> list[Path]:
    """Save an analysis under a digest of its results, which no other analysis will share."""
    stem = f"{report.command}_{_safe(source)}_{_digest(json.dumps([report.facts, report.footer]))}"

    def record(files: list[Path]) -> dict[str, Any]:
        return documents.versions() | report.facts | {"files": [*map(str, files)]}

    return _write(folder, stem, figure_format, record, report.table, report.figure)


def _write(
    folder: Path,
    stem: str,
    figure_format: str | None,
    record: Callable[[list[Path]], Any],
    rows: Sequence[Any],
    figure: Callable[[], Any],
) -> list[Path]:
    files = [folder / f"{stem}.{kind}" for kind in (figure_format, "csv", "json") if kind]
    # The numbers go first, so that they outlive a figure that fails.
    write_atomically(files[-1], documents.as_json(record(files)).encode())
    write_atomically(files[-2], documents.as_csv(rows).encode())
    if figure_format:
        write_atomically(files[0], render(figure(), figure_format))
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
    return stem if _safe(stem) == stem else f"{_safe(stem)}_{_digest(outcome.command)}"


def _safe(stem: str) -> str:
    return re.sub(r"[^\w=,.+-]", "_", stem).encode()[:_LONGEST_STEM].decode(errors="ignore")


def _taken(record: Path, outcome: Outcome) -> bool:
    """Say whether a name is in use by something else, such as a user's file of the same name."""
    try:
        return bool(json.loads(record.read_bytes())["command"] != outcome.command)
    except FileNotFoundError:
        return False
    except (OSError, ValueError, KeyError, TypeError):
        return True


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _unwritable(path: Path, error: OSError) -> SimlabError:
    cause = "it is a file, not a folder" if isinstance(error, FileExistsError) else error.strerror
    return SimlabError(f"Cannot write to {path}: {cause}. Choose another folder with --out.")
