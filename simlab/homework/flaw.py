"""What every flaw has: a way to be planted in a draft, and ways to be found in a sample."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from simlab.homework.picture import Picture
from simlab.homework.sample import Sample
from simlab.kernels.jit import Array

NOISE = 0.6  # the errors' SD, as a share of the measure's
PLAIN, ABSENT = 0.002, 0.1  # a flaw's p-value must be below the one, and all others above the other


@dataclass
class Draft:
    """A sample in standard units, in which improvement = effect × dose + errors.

    `need` is how badly a unit starts out. `strength` eases a flaw in large samples, where a strong
    curve or streak would fail the check of normality too.
    """

    dose: Array
    other: Array
    need: Array
    errors: Array
    effect: float
    strength: float


class Flaw(ABC):
    """A diagnosis. Its words may hold {dose}, {other} and {before}, which are columns' names."""

    name: ClassVar[str]  # as an instructor or a student types it
    meaning: ClassVar[str]
    pattern: ClassVar[str]  # finds it in an answer
    task: ClassVar[str]  # the number to report next
    lesson: ClassVar[str]  # with that {result}, and the line's {slope} and {se}
    flags: ClassVar[set[str]] = set()  # the checks of `simlab fit` that it fails

    @abstractmethod
    def plant(self, draft: Draft) -> None:
        """Put the flaw in."""

    @abstractmethod
    def evidence(self, sample: Sample) -> str:
        """Report the check for it, in words that are true whether it is there or not."""

    @abstractmethod
    def result(self, sample: Sample) -> float:
        """Carry out the `task`."""

    def p(self, sample: Sample) -> float:
        """Return the p-value of its absence."""
        return min((sample.diagnosis.checks[check].p for check in self.flags), default=1.0)

    def is_plain(self, sample: Sample) -> bool:
        return self.p(sample) < PLAIN

    def is_absent(self, sample: Sample) -> bool:
        return self.p(sample) > ABSENT

    def rest(self, sample: Sample) -> Sample:
        """Return the part of the sample in which to look for other flaws."""
        return sample

    def picture(self, sample: Sample) -> Picture:
        """Return the plot that shows it best."""
        dose = sample.setting.dose.name
        return Picture("Residuals", dose, "residual", sample.dose, sample.fit.resid, zero=True)
