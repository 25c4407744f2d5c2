"""Read students' answers as a form or a spreadsheet exports them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from simlab.checks import SimlabError, choose, listed
from simlab.data import cells, files
from simlab.homework.assignment import QUESTIONS
from simlab.homework.flaw import Flaw
from simlab.homework.flaws import FLAWS, LETTERS
from simlab.homework.key import Key

_NUMBERING = re.compile(r"(?:q|question|response)? ?(\d+)\b\W*")
_NUMBER = re.compile(r"(?<![\w.,])[+−–-]? ?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)? ?%?")
_ACCOUNTING = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")  # a negative, as (1.5) or 1.5-
_LETTER = re.compile(r"\(?([a-z])(?:[.):].*)?")


class Responses(NamedTuple):
    """Each known student's last answers by question, and who was unknown or answered twice."""

    by_student: dict[str, dict[str, str]]
    unknown: list[str]
    repeated: list[str]


def read(source: Any, key: Key, id: str | None, asked: Sequence[str], **reading: Any) -> Responses:
    """Match a table's rows to the key's students, and its columns to the questions `asked`."""
    table = files.read_cells(source, [id or "student", *asked], **reading)
    headers = [str(name) for name in table.columns]
    places = [_column(headers, question) for question in asked]
    who = headers.index(choose("column", id, headers)) if id else _students(headers, key)

    exact = {cells.key(work.student): work.student for work in key.assignments}
    counts = Counter(map(_loosely, exact))
    loose = {
        _loosely(name): student for name, student in exact.items() if counts[_loosely(name)] == 1
    }
    found, repeated = Responses({}, [], []), {}
    for number, row in enumerate(table.to_numpy().tolist(), 1):
        name = cells.key(row[who])
        if student := exact.get(name) or (name and loose.get(_loosely(name))):
            if student in found.by_student:
                repeated[student] = True
            found.by_student[student] = dict(zip(asked, (row[j] for j in places), strict=True))
        elif any(row) and (name := row[who] or f"row {number}") not in found.unknown:
            found.unknown.append(name)
    return found._replace(repeated=[*repeated])


def _loosely(name: str) -> str:
    """Undo what spreadsheets do to an identifier: 007 loses its zeros, and 7 becomes 7.0."""
    return re.sub(r"^0*(\d+)(?:[.,]0+)?$", r"\1", name.removeprefix("'"))


def _students(headers: list[str], key: Key) -> int:
    names = [*map(cells.key, headers)]
    for wanted in "student", cells.key(key.id):
        if wanted in names:
            return names.index(wanted)
    if len(near := [j for j, name in enumerate(names) if name.startswith("student")]) == 1:
        return near[0]
    raise SimlabError(
        f"No column of the answers is called student. Name the one that identifies students with "
        f"--id, out of {listed(map(repr, headers))}."
    )


def _column(headers: list[str], question: str) -> int:
    """Find a question's column: by its name, a header that starts with that, or its number."""
    names = [
        cells.key(header).replace("²", "2").replace("follow-up", "followup") for header in headers
    ]
    numbered = [_NUMBERING.match(name) for name in names]
    rests = [
        name[found.end() :] if found else name for name, found in zip(names, numbered, strict=True)
    ]
    for fits in (
        [name == question for name in names],
        [bool(re.match(rf"{question}\b", rest)) for rest in rests],
        [bool(found and int(found[1]) == QUESTIONS.index(question) + 1) for found in numbered],
    ):
        if sum(fits) > 1:
            twins = [repr(header) for header, fit in zip(headers, fits, strict=True) if fit]
            raise SimlabError(f"{listed(twins)} could each answer {question}. Rename all but one.")
        if any(fits):
            return fits.index(True)
    raise SimlabError(
        f"The answers have no column for {question}, only {listed(map(repr, headers))}. Start its "
        f"header with {question}, or list the questions to mark with --questions."
    )


def numbers(text: str) -> list[float]:
    """Return what the one number in an answer may mean, with either decimal mark.

    Words around it are ignored, as in "b1 = −1,25 mmHg". Two numbers are no answer.
    """
    text = _ACCOUNTING.sub(r"-\1\2", unicodedata.normalize("NFKC", text))
    found = _NUMBER.findall(text.rpartition("=")[2])
    if len(found) != 1:
        return []
    written = found[0].replace(" ", "").replace("–", "-").rstrip(".,")
    return [value for mark in ".," if (value := cells.number(written, mark)) is not None]


def diagnosis(text: str) -> Flaw | None:
    """Return the one flaw that an answer names, by its letter or in words."""
    words = cells.key(text)
    if lettered := _LETTER.fullmatch(words):
        named = [name for name, letter in LETTERS.items() if letter == lettered[1].upper()]
    else:
        named = [name for name, flaw in FLAWS.items() if re.search(flaw.pattern, words)]
    return FLAWS[named[0]] if len(named) == 1 else None
