"""One student's homework: their data, their questions and the answers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from simlab.homework.flaw import Flaw
from simlab.homework.sample import Sample
from simlab.report.digits import significant

QUESTIONS = ("slope", "se", "r2", "prediction", "flaw", "followup")


class Calculation(NamedTuple):
    """A question whose answer is a number.

    Attributes:
        text: What is asked.
        answer: The right value.
        working: How to get it.
        slips: What students often give instead, and a sentence on each.
        size: That of the largest term in the answer, to which rounding errors are in proportion.
    """

    text: str
    answer: float
    working: str
    slips: tuple[tuple[float, str], ...] = ()
    size: float = 0

    @property
    def tolerance(self) -> float:
        """Room for rounding to three significant digits on the way, or to two decimals."""
        return max(float(f"{max(abs(self.answer), self.size) / 100:.2g}"), 0.005)


@dataclass(frozen=True)
class Assignment:
    """`folder` names the student's files, and ends in a code that classmates cannot guess."""

    student: str
    folder: str
    flaw: Flaw
    sample: Sample

    @property
    def file(self) -> str:
        """The data's path within the homework's folder."""
        return f"students/{self.folder}/data.csv"

    def say(self, words: str) -> str:
        """Put this setting's columns into a flaw's words."""
        return words.format(**self.sample.setting.names)

    @cached_property
    def lesson(self) -> str:
        """What the flaw does to this student's line, and what to do about it."""
        sample = self.sample
        numbers = {
            "slope": sample.slope.value,
            "se": sample.slope.se,
            "result": self.flaw.result(sample),
        }
        written = {name: shown(value, 3) for name, value in numbers.items()}
        return self.flaw.lesson.format(**sample.setting.names, **written)

    @cached_property
    def calculations(self) -> dict[str, Calculation]:
        """Every question but the diagnosis."""
        sample, setting, fit = self.sample, self.sample.setting, self.sample.fit
        (intercept, slope), (intercept_se, se) = fit.coef.tolist(), fit.se().tolist()
        r2, sigma, dose = float(fit.r2), float(fit.sigma), setting.dose.name
        r, spread = math.copysign(math.sqrt(r2), slope), float(sample.dose.var() * fit.n)
        at = round(setting.dose.mean + setting.dose.sd)
        line = f"{shown(intercept)} {'−' if slope < 0 else '+'} {shown(abs(slope))} ×"
        return {
            "slope": Calculation(
                f"What is the slope, in {setting.measure_unit} for each {setting.step}?",
                slope,
                f"The slope is Sxy / Sxx = {shown(slope * spread, 5)} / {shown(spread, 5)}, where "
                f"x is {dose} and y is change. The line is change = {line} {dose}.",
                (
                    (intercept, "That is the intercept."),
                    (-slope, "The sign is wrong: change is after minus before."),
                    (r2 / slope, f"That is the slope of {dose} on change: swap the columns."),
                    (r, "That is the correlation."),
                ),
            ),
            "se": Calculation(
                "What is the slope's usual standard error?",
                se,
                f"It is s / √Sxx = {shown(sigma)} / √{shown(spread, 5)}, where s is the SD of the "
                f"residuals, on {fit.df} degrees of freedom.",
                (
                    (sigma, "That is the SD of the residuals."),
                    (intercept_se, "That is the intercept's standard error."),
                    (float(fit.se("HC3")[1]), "That is the robust one, and not the usual one."),
                ),
            ),
            "r2": Calculation(
                "What is R², as a number from 0 to 1?",
                r2,
                f"It is the explained sum of squares over the total: {shown(fit.explained_ss, 5)} "
                f"/ {shown(fit.explained_ss + fit.residual_ss, 5)}.",
                (
                    (r, "That is the correlation: square it."),
                    (abs(r), "That is R: square it."),
                    (float(fit.adjusted_r2), "That is the adjusted R²."),
                    (100 * r2, "That is a percentage: divide by 100."),
                ),
            ),
            "prediction": Calculation(
                f"What change does the line predict when {dose} is {at}?",
                intercept + slope * at,
                f"Put the value into the line: {line} {at}.",
                ((slope * at, "Add the intercept."),),
                size=abs(slope * at),
            ),
            "followup": Calculation(
                "Work out the number that goes with your diagnosis.",
                self.flaw.result(sample),
                f"This diagnosis calls for {self.say(self.flaw.task)}.",
            ),
        }


def shown(value: object, digits: int = 4) -> str:
    """Write a number for a student, with a true minus sign."""
    return significant(value, digits).replace("-", "−")
