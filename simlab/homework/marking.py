"""`simlab mark`: score a table of answers against the key, and say what went wrong."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simlab.checks import choose, listed
from simlab.homework import responses
from simlab.homework.assignment import QUESTIONS, Assignment, shown
from simlab.homework.flaws import LETTERS
from simlab.homework.key import Key, read_answers
from simlab.report import Report, Section, short, source_name


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MarkReport(Report):
    """What `mark` returns.

    Attributes:
        marks: For each `student` in the key: `score`, `out_of`, and `feedback`, which has a line
            for each question that they got wrong.
        unknown: Those who answered but are not in the key.
        repeated: Those who answered more than once. Their last row counts.
        missing: Those who did not answer, and score 0.
        notes: The last three, in words.
    """

    kind: str = "mark"
    marks: list[dict[str, Any]]
    unknown: list[str]
    repeated: list[str]
    missing: list[str]
    notes: list[str]


def mark(
    folder: str | Path,
    answers: Any,
    *,
    id: str | None = None,
    questions: str | Iterable[str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> MarkReport:
    """Mark a class's answers, with one point for each question.

    Args:
        folder: The folder that `assign` wrote.
        answers: A file, data frame or dict of columns, with a column that identifies the student
            and one for each question, as a form exports them.
        id: That column. By default "student", or the name that it had in the roster.
        questions: Those to mark, out of "slope", "se", "r2", "prediction", "flaw" and "followup".
            By default, all.
        sheet: The answers' sheet, in a workbook.
        encoding: The answers' encoding, such as "cp1250". By default it is detected.

    Returns:
        The scores and feedback. Nothing is saved.

    Example:
        >>> mark("week5", "answers.csv").marks[0]["score"]  # doctest: +SKIP
    """
    key = Key.load(Path(folder))
    right = read_answers(Path(folder), key)
    names = questions.split(",") if isinstance(questions, str) else questions
    chosen = {choose("question", name.strip(), QUESTIONS) for name in names or QUESTIONS}
    asked = [question for question in QUESTIONS if question in chosen]
    given = responses.read(answers, key, id, asked, sheet=sheet, encoding=encoding)

    marks, rows, missing = [], [], []
    for work in key.assignments:
        if work.student not in given.by_student:
            missing.append(work.student)
        own = given.by_student.get(work.student, {})
        lines = {
            question: _feedback(work, question, own.get(question, ""), right) for question in asked
        }
        wrong = {question: line for question, line in lines.items() if line}
        total = {"student": work.student, "score": len(asked) - len(wrong), "out_of": len(asked)}
        marks.append(total | {"feedback": wrong})
        points = {question: int(not line) for question, line in lines.items()}
        feedback = " ".join(f"[{question}] {line}" for question, line in wrong.items())
        rows.append(total | points | {"feedback": feedback if own else "Nothing was handed in."})

    troubles = {
        "Not in the key, so not marked": given.unknown,
        "Answered more than once, so marked on their last row": given.repeated,
        "No answers, so marked 0": missing,
    }
    notes = [f"{trouble}: {listed(who)}." for trouble, who in troubles.items() if who]
    return MarkReport(
        marks=marks,
        unknown=given.unknown,
        repeated=given.repeated,
        missing=missing,
        notes=notes,
        source=source_name(answers),
        sections=_sections(
            [row for row in rows if row["student"] not in missing], marks, asked, notes
        ),
        rows=rows,
    )


def _feedback(
    work: Assignment, question: str, text: str, right: dict[tuple[str, str], tuple[float, float]]
) -> str:
    """Return a line on a wrong answer, or "" for a right one."""
    if question == "flaw":
        return _on_diagnosis(work, text)
    answer, tolerance = right[work.file, question]
    readings = responses.numbers(text)
    if any(abs(value - answer) <= tolerance * (1 + 1e-9) for value in readings):
        return ""
    asked, truth = work.calculations[question], f"The answer is {shown(answer)}."
    if not readings:
        trouble = f"{short(text)!r} is not one number." if text else "No answer."
        return f"{trouble} {truth} {asked.working}"
    slips = (why for slip, why in asked.slips if abs(readings[0] - slip) <= 0.01 * abs(slip))
    near = "Close: keep three significant digits, and more along the way."
    hint = next(slips, near if abs(readings[0] - answer) <= 5 * tolerance else asked.working)
    return f"You gave {short(text)}. {hint} {truth}"


def _on_diagnosis(work: Assignment, text: str) -> str:
    chosen, flaw = responses.diagnosis(text), work.flaw
    if chosen is flaw:
        return ""
    if chosen is None:
        trouble = f"{short(text)!r} is not one of the choices." if text else "No answer."
    else:
        against = chosen.evidence(flaw.rest(work.sample))
        apart = "without the far-off row, " * (flaw.rest(work.sample) is not work.sample)
        trouble = f"You chose {chosen.name}" + (f", but {apart}{against}." if against else ".")
    evidence = flaw.evidence(work.sample) or "every check passes"
    return f"{trouble} The answer is {LETTERS[flaw.name]}, {flaw.name}: {evidence}."


def _sections(
    rows: list[dict[str, Any]], marks: list[dict[str, Any]], asked: list[str], notes: list[str]
) -> list[Section]:
    """`rows` are those of the students who answered."""
    table = [["student", *asked, "score"]]
    for row in rows:
        ticks = ["✓" if row[question] else "✗" for question in asked]
        table.append([row["student"], *ticks, f"{row['score']} / {row['out_of']}"])
    if rows:
        shares = [f"{sum(row[question] for row in rows) / len(rows):.0%}" for question in asked]
        table.append(["(class)", *shares, f"{sum(row['score'] for row in rows) / len(rows):.1f}"])
    answered = {row["student"] for row in rows}
    feedback = [
        f"{each['student']}, {question}: {line}"
        for each in marks
        if each["student"] in answered
        for question, line in each["feedback"].items()
    ]
    return [*[Section("Feedback", text=feedback)] * bool(feedback), Section("Marks", table, notes)]
