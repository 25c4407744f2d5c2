"""The key: everything that was handed out, kept so that it never has to be drawn again.

`key.json` holds the settings and every student's data. `key.csv` holds the answers, for people and
for marking. To change either's meaning, raise `FORMAT`, go on reading the old one, and add a
fixture beside `tests/fixtures/homework_1`.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from simlab.checks import SimlabError
from simlab.data import cells, files
from simlab.homework.assignment import QUESTIONS, Assignment
from simlab.homework.flaws import FLAWS
from simlab.homework.sample import Sample
from simlab.homework.settings import SETTINGS
from simlab.report import documents

FORMAT = 1
RECORD, ANSWERS = "key.json", "key.csv"
_COLUMNS = ("dose", "other", "before", "after")


@dataclass(frozen=True)
class Key:
    """A class's homework. `id` is the roster's column that identifies a student."""

    seed: int
    n: int
    flaws: list[str]
    title: str
    id: str
    assignments: list[Assignment]

    @classmethod
    def load(cls, folder: Path) -> "Key":
        try:
            record = json.loads((folder / RECORD).read_bytes())
            if (format := record.pop("format")) != FORMAT:
                raise SimlabError(
                    f"{folder / RECORD} has format {format!r}, from a later simlab. Upgrade simlab."
                )
            assignments = [_assignment(**student) for student in record.pop("students")]
            return cls(**record | {"seed": int(record["seed"])}, assignments=assignments)
        except OSError as error:
            raise SimlabError(
                f"Cannot read {folder / RECORD}: {error.strerror}. Give the folder that simlab "
                "homework wrote, with its key."
            ) from None
        except SimlabError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SimlabError(f"{folder / RECORD} is damaged. Restore it from a copy.") from None

    def files(self) -> dict[str, bytes]:
        settings = {name: value for name, value in vars(self).items() if name != "assignments"}
        # The seed is text, since it has more digits than many readers of JSON keep.
        record = {"format": FORMAT} | settings | {"seed": str(self.seed)}
        record["students"] = [*map(_record, self.assignments)]
        return {
            RECORD: documents.as_json(record).encode(),
            ANSWERS: b"".join(documents.csv_parts([self.rows()])),
        }

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each student and question."""
        return [
            {
                "student": each.student,
                "file": each.file,
                "formula": each.sample.setting.formula,
                "flaw": each.flaw.name,
                "question": question,
                "answer": float(f"{asked.answer:.12g}") if asked else each.flaw.name,
                "tolerance": asked.tolerance if asked else 0,
            }
            for each in self.assignments
            for question in QUESTIONS
            for asked in [each.calculations.get(question)]
        ]


def read_answers(folder: Path, key: Key) -> dict[tuple[str, str], tuple[float, float]]:
    """Return each answer and tolerance by file and question, as the instructor may have edited."""
    wanted, found = ["file", "question", "answer", "tolerance"], {}
    table = files.read_cells(folder / ANSWERS, wanted).reindex(columns=wanted, fill_value="")
    mark = cells.decimal_mark(table["answer"]) or "."
    for file, question, *texts in table.itertuples(index=False):
        answer, tolerance = (cells.number(text, mark) for text in texts)
        if answer is not None and tolerance is not None:
            found[file, question] = answer, tolerance
    for each in key.assignments:
        for question in QUESTIONS:
            if question != "flaw" and (each.file, question) not in found:
                raise SimlabError(
                    f"{folder / ANSWERS} has no answer and tolerance for {each.student}'s "
                    f"{question}. Mend it, or delete it and repeat simlab homework."
                )
    return found


def _record(assignment: Assignment) -> dict[str, Any]:
    sample = assignment.sample
    return {
        "student": assignment.student,
        "folder": assignment.folder,
        "flaw": assignment.flaw.name,
        "setting": next(name for name, each in SETTINGS.items() if each is sample.setting),
        **{name: getattr(sample, name).tolist() for name in _COLUMNS},
    }


def _assignment(student: str, folder: str, flaw: str, setting: str, **columns: Any) -> Assignment:
    if folder != folder_name(folder):  # it becomes part of a path
        raise ValueError(folder)
    values = np.array([columns[name] for name in _COLUMNS], float)
    return Assignment(student, folder, FLAWS[flaw], Sample(SETTINGS[setting], *values))


def folder_name(text: str) -> str:
    """Return text with only what any file system and web address will take."""
    return re.sub(r"[^\w-]+", "_", text)
