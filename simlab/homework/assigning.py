"""`simlab homework`: from a roster to everyone's data, sheets, solutions and key."""

import re
import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from simlab.checks import MAX_SEED, SimlabError, choose, listed, whole
from simlab.data import cells, files
from simlab.data.table import name_rows
from simlab.digests import digest
from simlab.homework import pages, quizzes
from simlab.homework.assignment import QUESTIONS, Assignment
from simlab.homework.drawing import draw
from simlab.homework.flaws import FLAWS
from simlab.homework.key import ANSWERS, RECORD, Key, folder_name
from simlab.homework.settings import SETTINGS
from simlab.report import Report, Section, source_name
from simlab.report.digits import brief, count
from simlab.report.files import Folder

MIN_ROWS, MAX_ROWS, MAX_STUDENTS, MAX_CLASS_ROWS = 30, 1000, 5000, 10**6
_HEADING = re.compile(
    r"name|stud|pupil|learner|person|user|login|mail|number|matri|roster|alumn|élève|étudiant"
    r"|\b((s|u|net|\w+_)?id|no|nr|nom|nombre|nome|naam|first|last|class|who)\b|学|名|имя|фио",
    re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class HomeworkReport(Report):
    """What `assign` returns. It names no flaw and no seed, so it is safe to show a class.

    Attributes:
        folder: Where the homework is.
        students: For each `student`, the paths of their `file`, `sheet` and `solution` within it.
        added: The students who had no homework there before.
        notes: Anything about the roster that calls for a look.
    """

    kind: str = "homework"
    folder: str
    students: list[dict[str, str]]
    added: list[str]
    notes: list[str]


def assign(
    roster: Any,
    out: str | Path = "homework",
    *,
    id: str | None = None,
    flaws: str | Iterable[str] | None = None,
    n: int | None = None,
    title: str | None = None,
    seed: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> HomeworkReport:
    """Give each student on a roster a data set with one hidden flaw or none, and write it all.

    In a folder that has a key, this adds the students who are new and changes nobody's data. The
    settings are then the key's own.

    Args:
        roster: A file, data frame or dict of columns, with a row for each student.
        out: The folder to write.
        id: The column that identifies a student. By default, the first.
        flaws: Those to draw from, out of "none", "curve", "fan", "serial", "influential",
            "omitted" and "regression". By default, all.
        n: The rows in each data set, from 30 to 1,000. By default, 60.
        title: The name of the homework, on its sheets and quizzes.
        seed: Whoever knows it can redraw everyone's data, so by default it is random.
        sheet: The roster's sheet, in a workbook.
        encoding: The roster's encoding, such as "cp1250". By default it is detected.

    Returns:
        Where each student's files are.

    Example:
        >>> report = assign({"id": ["s1", "s2"]}, "week5", flaws="none,curve,fan")  # doctest: +SKIP
    """
    out = Path(out)
    asked = {
        "seed": None if seed is None else whole("--seed", seed, 0, MAX_SEED),
        "n": None if n is None else whole("--n", n, MIN_ROWS, MAX_ROWS),
        "flaws": None if flaws is None else _chosen(flaws),
    }
    key = _key_for(out, {name: value for name, value in asked.items() if value is not None})
    column, students, notes = _read_roster(roster, id or key.id, sheet=sheet, encoding=encoding)

    known = {cells.key(each.student): each.student for each in key.assignments}
    added = [student for student in students if known.pop(cells.key(student), None) is None]
    if known:
        notes.append(f"No longer on the roster, but kept in the key: {listed(known.values())}.")
    size = len(key.assignments) + len(added)
    if size > (most := min(MAX_STUDENTS, MAX_CLASS_ROWS // key.n)):
        raise SimlabError(
            f"The limit is {most:,} students at n = {key.n:,}, not {size:,}. Split the roster."
        )
    folder = Folder(out, job="simlab homework")
    if key.assignments:  # what was just read is kept whole, so it may be replaced even in a copy
        folder.write(RECORD, [(out / RECORD).read_bytes()])
    everyone = [*key.assignments, *(_assignment(key, student) for student in added)]
    key = replace(key, title=title or key.title, id=column, assignments=everyone)
    folder.rebuild(key.files() | quizzes.files(key) | pages.files(key))  # the key goes first

    rows = [
        {"student": each.student, "file": each.file} | pages.paths(each) for each in key.assignments
    ]
    news = f", of whom {len(added):,} {'is' if len(added) == 1 else 'are'} new" * (
        len(added) < size
    )
    summary = f"{count(size, 'student')} from the column {column!r}{news}, with {key.n} rows each."
    return HomeworkReport(
        folder=str(out),
        students=rows,
        added=added,
        notes=notes,
        source=source_name(roster),
        sections=[Section(f"Homework in {out}", _CONTENTS, [summary, _NEXT, *notes], labels=2)],
        rows=rows,
    )


_NEXT = f"Collect the answers in a table with the columns student, {listed(QUESTIONS)}."
_CONTENTS = [
    ["file", "for"],
    ["students/", "handing out: each student's own folder, with their data and questions"],
    ["solutions/", "handing out after the deadline"],
    ["moodle.xml, canvas.zip", "importing as a quiz instead; they hold the answers"],
    ["key.csv, key.json", "you alone: simlab mark needs both"],
]


def _chosen(flaws: str | Iterable[str]) -> list[str]:
    names = re.findall(r"[^,\s]+", flaws) if isinstance(flaws, str) else flaws
    chosen = {choose("flaw", name, FLAWS) for name in [*names] or [""]}
    return [name for name in FLAWS if name in chosen]


def _key_for(out: Path, asked: dict[str, Any]) -> Key:
    """Return the folder's key if it agrees with what is asked, or else a new and empty one."""
    if not ((out / RECORD).exists() or (out / ANSWERS).exists()):
        usual = Key(secrets.randbits(128), 60, [*FLAWS], "Regression homework", "", [])
        return replace(usual, **asked)
    key = Key.load(out)
    for name, value in asked.items():
        if value != getattr(key, name):
            kept = "another seed" if name == "seed" else f"--{name} {brief(getattr(key, name))}"
            raise SimlabError(
                f"{out} holds the key of a homework with {kept}, and a key is never replaced. "
                f"Leave out --{name} to add students to it, or choose another folder with --out."
            )
    return key


def _read_roster(roster: Any, id: str, **reading: Any) -> tuple[str, list[str], list[str]]:
    """Return the name of the column that identifies students, its cells, and any notes."""
    table = files.read_cells(roster, [id] if id else [], **reading)
    names = [str(name) for name in table.columns]
    column = choose("column", id, names) if id else names[0]
    if not id and not _is_header(names, [*table.iloc[:, 0]]):
        raise SimlabError(
            f"The roster starts with {column!r}, which looks like a student. Add a header row, "
            "or name that column with --id if it is one."
        )
    given = [cell if re.search(r"\w", cell) else "" for cell in table.iloc[:, names.index(column)]]
    students = [student for student in given if student]
    counts = Counter(map(cells.key, students))
    if twins := [*dict.fromkeys(each for each in students if counts[cells.key(each)] > 1)]:
        raise SimlabError(
            f"The column {column!r} has {listed(map(repr, twins[:5]))} more than once. Remove the "
            "repeats, or name a column that tells students apart with --id."
        )
    if not students:
        raise SimlabError(f"The column {column!r} is empty. Name another with --id.")
    blank = [row for row, student in enumerate(given, 1) if not student]
    notes = [f"No homework for {name_rows(blank)} of the roster, where {column!r} is empty."]
    return column, students, notes if blank else []


def _is_header(names: list[str], below: list[str]) -> bool:
    """Tell a roster's header from a first student, who is written like those below."""
    if re.search(r"@|\d{3}", names[0]):
        return False

    def shape(text: str) -> tuple[bool, ...]:
        return text.istitle(), text.islower(), " " in text, any(map(str.isdigit, text))

    return any(map(_HEADING.search, names)) or shape(names[0]) not in map(shape, below)


def _assignment(key: Key, student: str) -> Assignment:
    """Draw a student's homework, which depends on the key's settings and on nobody else."""
    rng = np.random.default_rng([key.seed, int(digest(cells.key(student)), 16)])
    flaw, setting = FLAWS[rng.choice(key.flaws)], SETTINGS[rng.choice([*SETTINGS])]
    code = digest(f"{key.seed} {student}")[:8]
    folder = f"{folder_name(student)[:40].strip('_-') or 'student'}-{code}"
    return Assignment(student, folder, flaw, draw(rng, setting, flaw, key.n))
