"""Save a run's figure, table and record, without replacing those of any other run."""

import json
import re
import secrets
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simlab.checks import SimlabError
from simlab.engine.plan import digest
from simlab.lesson.parameters import as_text
from simlab.lesson.running import DEFAULT_SEED, Outcome
from simlab.output import documents, handout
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
        stem = f"{stem}_{digest(outcome.command)[:8]}"
    files = _paths(folder, stem, figure_format)
    table = documents.csv_parts([outcome.results.rows])
    _write(files, documents.record(outcome, files), table, outcome.figure)
    return files


def save_report(
    report: "Report", source: str, folder: Path, figure_format: str | None, page: bool
) -> list[Path]:
    """Save a report under a digest of its results, which no other report will share."""
    table = b"".join(documents.csv_parts([report.table]))
    facts = {name: it for name, it in report.facts.items() if name != "results"}  # as in the table
    content = digest(table, documents.as_json(facts), report.footer)
    stem = f"{report.command}_{_safe(source)}_{content[:8]}"
    files = _paths(folder, stem, figure_format if report.draw else None)
    texts = {folder / f"{stem}.{kind}": text for kind, text in report.texts.items()}
    further = {
        folder / f"{stem}_{name}.{figure_format}": it
        for name, it in report.further.items()
        if figure_format
    }
    for path, text in texts.items():
        write_atomically(path, [text.encode()])
    _write(files, documents.versions() | facts, [table], report.figure)
    for path, figure in further.items():
        write_atomically(path, [render(figure(), path.suffix[1:])])
    pages = [folder / f"{stem}.html"] * page
    for path in pages:
        write_atomically(path, [handout.of_report(report).encode()])
    return [*files, *texts, *further, *pages]


def save_page(page: str, stem: str, folder: Path) -> Path:
    """Save a handout, beside any different one of the same name."""
    path, data = folder / f"{_safe(stem)}.html", page.encode()
    if path.is_file() and path.read_bytes() != data:
        path = path.with_stem(f"{path.stem}_{digest(data)[:8]}")
    write_atomically(path, [data])
    return path


def _paths(folder: Path, stem: str, figure_format: str | None) -> list[Path]:
    return [folder / f"{stem}.{kind}" for kind in (figure_format, "csv", "json") if kind]


def _write(
    files: list[Path], record: dict[str, Any], rows: Iterable[bytes], figure: Callable[[], Any]
) -> None:
    *pictures, table, record_file = files
    # The numbers go first, so that they outlive a figure that fails.
    write_atomically(record_file, [documents.as_json(record).encode()])
    write_atomically(table, rows)
    for path in pictures:
        write_atomically(path, [render(figure(), path.suffix[1:])])


def write_atomically(path: Path, parts: Iterable[bytes]) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("wb") as file:
            file.writelines(parts)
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
    return stem if _safe(stem) == stem else f"{_safe(stem)}_{digest(outcome.command)[:8]}"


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


def _unwritable(path: Path, error: OSError) -> SimlabError:
    cause = "it is a file, not a folder" if isinstance(error, FileExistsError) else error.strerror
    return SimlabError(f"Cannot write to {path}: {cause}. Choose another folder with --out.")
