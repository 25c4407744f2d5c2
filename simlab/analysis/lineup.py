"""Hide a fit's residual plot among others that are simulated under its model."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simlab.analysis.model import Model
from simlab.checks import SimlabError
from simlab.diagnostics import left_over
from simlab.kernels.jit import Array
from simlab.plot import Slide
from simlab.plot.lineup import CELLS, lineup


@dataclass(frozen=True)
class Lineup:
    """The real plot is at `place`, from 1 to 20. `seed` makes the others, and is not shown.

    The others are normal errors fitted on the same design and scaled to the same sum of squares,
    so under the model all twenty are exchangeable (Buja and others 2009).
    """

    QUESTION: ClassVar = "Which residual plot is unlike the others?"
    INSTRUCTIONS: ClassVar = (
        "The figure hides your residuals among 19 sets simulated under the model. Pick the odd one "
        "out, and only then open the file of the answer. If the model is right, you will pick "
        "your own once in 20 tries."
    )
    ANSWER_FILE: ClassVar = "_answer.txt"

    model: Model
    place: int
    seed: int
    label: str  # ties a picture to its answer

    @classmethod
    def of(cls, model: Model) -> "Lineup":
        """Draw a new lineup. It is never seeded, so nothing about the command gives it away."""
        if model.no_noise:
            raise SimlabError(f"A lineup needs residuals. {model.no_noise}")
        label = "".join(secrets.choice("BCDFGHJKLMNPQRSTVWXZ") for _ in range(5))
        return cls(model, secrets.randbelow(CELLS) + 1, secrets.randbits(128), label)

    def residuals(self) -> Iterator[Array]:
        """Yield the twenty sets in order, one at a time, since each may be long."""
        real = self.model.weighted_resid
        rng = np.random.default_rng(self.seed)
        for place in range(1, CELLS + 1):
            errors = left_over(self.model.fit, rng.standard_normal(len(real)))
            errors *= np.linalg.norm(real) / np.linalg.norm(errors)
            yield real if place == self.place else errors

    def draw(self, slide: Slide) -> None:
        fitted = self.model.diagnosis.fitted
        flat = np.ptp(fitted) <= 1e-12 * np.abs(fitted).max()
        key = (
            f"Residuals against {'the row' if flat else 'the fitted value'}. One set is yours, and "
            "19 are simulated under your model, with independent normal errors."
        )
        (axes,) = slide.panels("A", left=0.35, top=-0.35, key=key)
        lineup(axes, self.model.design.rows if flat else fitted, self.residuals())

    def answer(self) -> Iterator[bytes]:
        yield (
            f"In lineup {self.label}, the real residuals are plot {self.place}.\n"
            "If you picked it, that is evidence against the model, at p = 1/20.\n"
        ).encode()
