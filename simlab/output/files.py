"""Save a run's figure, table and record, without replacing those of any other run."""

import json
import re
import secrets
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from simlab.checks import SimlabError
from simlab.engine.plan import digest
from simlab.lesson.parameters import as_text
from simlab.lesson.running import DEFAULT_SEED, Outcome
from simlab.output import documents, handout
from simlab.plot.slide import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from simlab.report import Report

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
    figures = {folder / f"{stem}.{figure_format}": outcome.figure} if figure_format else {}
    table, record = folder / f"{stem}.csv", folder / f"{stem}.json"
    saved = [*figures, table, record]
    # The numbers go first, so that they outlive a figure that fails.
    _write_text(record, documents.as_json(documents.record(outcome, saved)))
    write_atomically(table, documents.csv_parts([outcome.results.rows]))
    _write_figures(figures)
    return saved


def save_report(
    report: "Report", source: str, folder: Path, figure_format: str | None, page: bool
) -> list[Path]:
    """Save a report under a digest of its results, which no other report will share."""
    rows = b"".join(documents.csv_parts([report.table]))
    facts = {name: it for name, it in report.facts.items() if name != "results"}  # as in the table
    content = digest(rows, documents.as_json(facts), report.footer)
    stem = f"{report.command}_{_safe(source)}_{content[:8]}"

    table = folder / f"{stem}.csv"
    write_atomically(table, [rows])
    texts = {"json": documents.as_json(documents.versions() | facts), **report.texts}
    written = [_write_text(folder / f"{stem}.{kind}", text) for kind, text in texts.items()]
    main, further = {}, {}
    if figure_format:
        main = {folder / f"{stem}.{figure_format}": report.figure} if report.draw else {}
        further = {
            folder / f"{stem}_{name}.{figure_format}": it for name, it in report.further.items()
        }
    _write_figures(main | further)
    saved = [*main, table, *written, *further]
    if page:
        saved.append(_write_text(folder / f"{stem}.html", handout.of_report(report)))
    return saved


def save_page(page: str, stem: str, folder: Path) -> Path:
    """Save a handout, beside any different one of the same name."""
    path, data = folder / f"{_safe(stem)}.html", page.encode()
    if path.is_file() and path.read_bytes() != data:
        path = path.with_stem(f"{path.stem}_{digest(data)[:8]}")
    write_atomically(path, [data])
    return path


def _write_text(path: Path, text: str) -> Path:
    write_atomically(path, [text.encode()])
    return path


def _write_figures(figures: Mapping[Path, Callable[[], "Figure"]]) -> None:
    for path, figure in figures.items():
        write_atomically(path, [render(figure(), path.suffix[1:])])


def write_atomically(path: Path, parts: Iterable[bytes]) -> None:
    """Write a file whole or not at all."""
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
