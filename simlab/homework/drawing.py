"""Draw a sample until its flaw is plain and every other is absent."""

import math

import numpy as np

from simlab.homework.flaw import ABSENT, NOISE, PLAIN, Draft, Flaw
from simlab.homework.flaws import FLAWS
from simlab.homework.sample import Sample
from simlab.homework.settings import Setting, Variable
from simlab.kernels.jit import Array

_EFFECT = 0.9  # in SDs of the errors for each SD of the dose, so that R² is near 0.45


def draw(rng: np.random.Generator, setting: Setting, flaw: Flaw, n: int) -> Sample:
    """Return a sample that has this one diagnosis. It takes a few tries, or some dozens."""
    while not has_only(flaw, sample := _attempt(rng, setting, flaw, n)):
        pass
    return sample


def has_only(flaw: Flaw, sample: Sample) -> bool:
    """Say whether the line has a clear slope and this flaw, and `fit` would flag no other."""
    rest = flaw.rest(sample)
    return bool(
        min(sample.dose.min(), sample.other.min(), sample.before.min(), sample.after.min()) > 0
        and sample.slope.p < PLAIN
        and flaw.is_plain(sample)
        and all(other.is_absent(rest) for other in FLAWS.values() if other is not flaw)
        and rest.diagnosis.normality.p > ABSENT
        and {name for name, check in sample.diagnosis.checks.items() if check.flagged} == flaw.flags
    )


def _attempt(rng: np.random.Generator, setting: Setting, flaw: Flaw, n: int) -> Sample:
    other, need, errors = rng.standard_normal((3, n))
    dose = rng.uniform(-math.sqrt(3), math.sqrt(3), n)
    draft = Draft(dose, other, need, errors, _EFFECT * rng.uniform(0.85, 1.25), (60 / n) ** 0.25)
    flaw.plant(draft)
    usual = _EFFECT * setting.dose.mean / setting.dose.sd  # so that no dose means little change
    improvement = NOISE * (usual + draft.effect * draft.dose + draft.errors)
    return Sample(
        setting,
        _recorded(setting.dose, draft.dose),
        _recorded(setting.other, draft.other),
        _recorded(setting.measure, -setting.better * draft.need),
        _recorded(setting.measure, setting.better * (improvement - draft.need)),
    )


def _recorded(variable: Variable, standard: Array) -> Array:
    return np.round(variable.mean + variable.sd * standard, variable.decimals)
