"""Each flaw: how it is planted, how it shows, and what a student should make of it."""

import math

import numpy as np
from scipy.special import ndtri

from simlab.homework.flaw import ABSENT, NOISE, Draft, Flaw
from simlab.homework.picture import Picture
from simlab.homework.sample import Sample
from simlab.kernels.jit import Array
from simlab.report.digits import number, p_value


class Curve(Flaw):
    name, meaning = "curve", "the relationship bends, so a straight line is the wrong shape"
    pattern, flags = r"curv|non.?linear|quadratic|\bbend", {"straightness"}
    task = "R² with the square of {dose} added"
    lesson = (
        "The residuals bend: the gains tail off as {dose} grows, so no one slope describes them. "
        "The line's {slope} is too flat for small values and too steep for large ones. With a "
        "square added, R² rises to {result}."
    )

    def plant(self, draft: Draft) -> None:
        draft.errors -= 0.7 * draft.strength * (draft.dose**2 - 1)
        draft.effect *= 1.3

    def evidence(self, sample: Sample) -> str:
        return f"the RESET test for a curve gives {_p(self.p(sample))}"

    def result(self, sample: Sample) -> float:
        return float(sample.with_square.r2)

    def picture(self, sample: Sample) -> Picture:
        bend = sample.fit.resid - sample.with_square.resid
        return super().picture(sample)._replace(title="The residuals bend", lines=[bend])


class Fan(Flaw):
    name, meaning = "fan", "the scatter about the line widens as {dose} grows"
    pattern, flags = r"\bfan|funnel|hetero|(unequal|non.?constant) (var|spread)", {"equal variance"}
    task = "the slope's HC3 robust standard error"
    lesson = (
        "The residuals fan out. The slope is still right on average, but the usual standard error "
        "of {se} assumes one spread for all rows, so it cannot be relied on. The robust one, which "
        "makes no such assumption, is {result}."
    )

    def plant(self, draft: Draft) -> None:
        # The same normal values are dealt out again, the most extreme to the largest doses.
        fanned = draft.errors * np.exp(0.9 * draft.dose)
        draft.errors[fanned.argsort()] = np.sort(draft.errors)

    def evidence(self, sample: Sample) -> str:
        return f"the Breusch-Pagan test for unequal spread gives {_p(self.p(sample))}"

    def result(self, sample: Sample) -> float:
        return float(sample.fit.se("HC3")[1])

    def picture(self, sample: Sample) -> Picture:
        size = np.polyval(np.polyfit(sample.dose, np.abs(sample.fit.resid), 1), sample.dose)
        edges = [2 * np.maximum(size, 0), -2 * np.maximum(size, 0)]
        return super().picture(sample)._replace(title="The residuals fan out", lines=edges)


class Serial(Flaw):
    name, meaning = "serial", "the errors run in streaks from one row to the next"
    pattern, flags = r"serial|auto.?correl|streak|\bruns\b", {"independence"}
    task = "the Durbin-Watson statistic"
    lesson = (
        "In the order of the rows, the residuals run in streaks: Durbin-Watson is {result}, where "
        "independent errors give about 2. Neighbours share something that was not recorded. The "
        "slope is still right on average, but the usual standard error of {se} counts each row as "
        "fresh evidence, so it is too small. Use one that allows for streaks, such as Newey-West's."
    )

    def plant(self, draft: Draft) -> None:
        # Streaks spoil the usual standard error only if the dose drifts too.
        drift = _streaky(ndtri(0.5 + draft.dose / math.sqrt(12)), 0.7)
        draft.dose[drift.argsort()] = np.sort(draft.dose)
        draft.errors = _streaky(draft.errors, 0.8 * min(draft.strength**0.5, 1))

    def is_plain(self, sample: Sample) -> bool:
        understated = sample.fit.se("NW")[1] > 1.1 * sample.slope.se
        return super().is_plain(sample) and self.result(sample) < 1.1 and bool(understated)

    def evidence(self, sample: Sample) -> str:
        return f"Durbin-Watson is {number(self.result(sample))}, against about 2 with no streaks"

    def result(self, sample: Sample) -> float:
        return float(sample.fit.durbin_watson)

    def picture(self, sample: Sample) -> Picture:
        order, resid = np.arange(1.0, sample.fit.n + 1), sample.fit.resid
        title = "The residuals run in streaks"
        return Picture(title, sample.setting.unit, "residual", order, resid, [resid], zero=True)


class Influential(Flaw):
    name, meaning = "influential", "one far-off row drags the line"
    pattern, flags = r"influen|outlier|leverage|far.off", {"influence"}
    task = "the slope without that row"
    lesson = (
        "One row has a value of {dose} far beyond the rest, and drags the line towards itself. "
        "Without it, the slope is {result} rather than {slope}. It may be a slip in typing: check "
        "it against the records, and report the fit both ways."
    )

    def plant(self, draft: Draft) -> None:
        row = np.abs(draft.dose).argmin()
        slip = math.sqrt(0.6 * len(draft.dose))  # for a leverage of about 0.4
        draft.dose[row] += slip
        draft.errors[row] -= draft.effect * slip

    def evidence(self, sample: Sample) -> str:
        cook = sample.diagnosis.influence.statistic
        return (
            f"the largest Cook's distance is {number(cook)}, for {sample.setting.unit} "
            f"{sample.wildest + 1}, and above 1 is large"
        )

    def result(self, sample: Sample) -> float:
        return float(sample.trimmed.slope.value)

    def is_plain(self, sample: Sample) -> bool:
        return super().is_plain(sample) and self.is_absent(sample.trimmed)

    def is_absent(self, sample: Sample) -> bool:
        return sample.diagnosis.influence.statistic < 0.4

    def rest(self, sample: Sample) -> Sample:
        return sample.trimmed

    def picture(self, sample: Sample) -> Picture:
        lines = [np.polyval(each.fit.coef[::-1], sample.dose) for each in (sample, sample.trimmed)]
        title, dose = "With and without the ringed row", sample.setting.dose.name
        return Picture(title, dose, "change", sample.dose, sample.change, lines, sample.wildest)


class Omitted(Flaw):
    name, meaning = "omitted", "{other} is left out, and {dose} takes the credit for it"
    pattern = r"omit|confound|lurking|left out"
    task = "the slope on {dose} with {other} added"
    lesson = (
        "The residual plots look fine, and yet the slope misleads. Rows with more {dose} also have "
        "more {other}, which has an effect of its own. With {other} held fixed, the slope is "
        "{result} rather than {slope}."
    )

    def plant(self, draft: Draft) -> None:
        draft.other = 0.7 * draft.dose + _rest_of(0.7) * draft.other
        draft.errors = 0.75 * draft.errors + draft.effect * draft.other
        draft.effect *= 0.3

    def p(self, sample: Sample) -> float:
        return float(sample.with_other.p()[2])

    def is_plain(self, sample: Sample) -> bool:
        return super().is_plain(sample) and self.result(sample) / float(sample.slope.value) < 0.5

    def evidence(self, sample: Sample) -> str:
        return f"{sample.setting.other.name} has {_p(self.p(sample))} when it is added to the line"

    def result(self, sample: Sample) -> float:
        return float(sample.with_other.coef[1])

    def picture(self, sample: Sample) -> Picture:
        dose, other = sample.setting.dose.name, sample.setting.other.name
        return Picture.trend("The two go together", dose, other, sample.dose, sample.other)


class Regression(Flaw):
    name = "regression"
    meaning = "regression to the mean, since the worst starters got the most {dose}"
    pattern = r"^regression$|regress\w* to|reversion|\brtm\b"
    task = "the slope on {dose} with {before} added"
    lesson = (
        "The residual plots look fine, and yet the slope misleads. The most {dose} went to those "
        "that started worst. A bad start is partly bad luck, which does not last, so they would "
        "have improved anyway. Among rows with the same {before}, the slope is {result} rather "
        "than {slope}, and is not clearly different from zero."
    )

    def plant(self, draft: Draft) -> None:
        kept = 0.3  # the correlation of before and after, which have one spread
        draft.need = 0.75 * draft.dose + _rest_of(0.75) * draft.need
        draft.errors = ((1 - kept) * draft.need + _rest_of(kept) * draft.errors) / NOISE
        draft.effect = 0

    def p(self, sample: Sample) -> float:
        return float(sample.with_before.p()[2])

    def is_plain(self, sample: Sample) -> bool:
        return super().is_plain(sample) and bool(sample.with_before.p()[1] > ABSENT)

    def evidence(self, sample: Sample) -> str:
        before = sample.setting.names["before"]
        return f"{before} has {_p(self.p(sample))} when it is added to the line"

    def result(self, sample: Sample) -> float:
        return float(sample.with_before.coef[1])

    def picture(self, sample: Sample) -> Picture:
        dose, before = sample.setting.dose.name, sample.setting.names["before"]
        return Picture.trend(
            "The worst starters got the most", dose, before, sample.dose, sample.before
        )


class Nothing(Flaw):
    name, meaning = "none", "nothing is wrong, and the line is sound"
    pattern = r"\bnone\b|nothing|no (flaw|problem)|\bsound\b"
    task = "the upper end of the slope's 95% confidence interval"
    lesson = (
        "The residuals are a shapeless band, no row stands out, and the other columns add nothing. "
        "Chance always makes some patterns, and here they are no more than that. The slope of "
        "{slope} can stand, with a 95% interval that ends at {result}."
    )

    def plant(self, draft: Draft) -> None:
        pass

    def is_plain(self, sample: Sample) -> bool:
        return True

    def evidence(self, sample: Sample) -> str:
        return ""

    def result(self, sample: Sample) -> float:
        return float(sample.slope.high)

    def picture(self, sample: Sample) -> Picture:
        return super().picture(sample)._replace(title="The residuals have no shape")


# Students answer by letter, so add any new flaw at the end.
FLAWS = {
    flaw.name: flaw
    for flaw in (Nothing(), Curve(), Fan(), Serial(), Influential(), Omitted(), Regression())
}
LETTERS = dict(zip(FLAWS, "ABCDEFG", strict=True))


def _streaky(noise: Array, rho: float) -> Array:
    """Return a stationary AR(1) series made from independent standard normals."""
    series = noise.copy()
    for row in range(1, len(series)):
        series[row] = rho * series[row - 1] + _rest_of(rho) * noise[row]
    return series


def _rest_of(correlation: float) -> float:
    """Return the weight of fresh noise that keeps a variance of 1."""
    return math.sqrt(1 - correlation**2)


def _p(value: float) -> str:
    return (
        "p < 0.0001" if value < 1e-4 else f"p = {p_value(value) if value < 0.01 else number(value)}"
    )
