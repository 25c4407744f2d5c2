"""How often `fit`'s checks flag flawless samples, and how often they find clear flaws."""

import numpy as np
from scipy.signal import lfilter

from simlab import ols
from simlab.diagnostics import Diagnosis

SIZES, PREDICTORS = (20, 30, 100, 1000, 10_000), (1, 2, 3, 5, 10)
rng = np.random.default_rng(0)


def lone_row(x, errors):
    x[0, 0] = 2 * np.sqrt(len(x))
    return errors


def far_row(x, errors):
    x[0, 0], errors[0] = 0.7 * np.sqrt(len(x)), -0.5 * np.sqrt(len(x)) - 4
    return errors


# Each flaw's check, and its errors made from sound ones
FLAWS = {
    "a curve, x²/2": ("straightness", lambda x, errors: errors + x[:, 0] ** 2 / 2),
    "a fan, SD exp(x/2)": ("equal variance", lambda x, errors: errors * np.exp(x[:, 0] / 2)),
    "AR(1) at 0.6": ("independence", lambda x, errors: lfilter([1], [1, -0.6], errors)),
    "lognormal errors": ("normality", lambda x, errors: np.exp(errors)),
    "one error of 7 SD": ("normality", lambda x, errors: np.append(7, errors[1:])),
    "a lone row on the line": ("leverage", lone_row),
    "a far row off the line": ("influence", far_row),
}


def flags(n, k, flaw=lambda x, errors: errors, draw=rng.standard_normal, sort=False):
    x = draw(size=(n, k))
    errors = flaw(x, rng.standard_normal(n))
    y = x.sum(axis=1) + errors
    if sort:
        x, y = x[y.argsort()], np.sort(y)
    checks = Diagnosis(ols(y, x), y, x, exact_rows=20).checks
    return {name for name, check in checks.items() if check.flagged}


def report(label, shares, reps):
    print(f"{label:40}", *(f"{share:7.1%}" for share in shares), f"  ({reps:,} samples each)")


if __name__ == "__main__":
    print(f"{'Flawless, any flag; predictors:':40}", *(f"{k:7}" for k in PREDICTORS))
    for kind, options in {
        "normal x": {},
        "uniform x": {"draw": rng.uniform},
        "normal x, sorted by y": {"sort": True},
        "lognormal x": {"draw": rng.lognormal},
    }.items():
        for n in SIZES:
            reps = 1000 if n <= 1000 else 300
            found = [[bool(flags(n, k, **options)) for _ in range(reps)] for k in PREDICTORS]
            report(f"{kind}, n = {n:,}", np.mean(found, axis=1), reps)
    print(f"{'Found, with one predictor; n:':40}", *(f"{n:7}" for n in (30, 100, 300)))
    for label, (check, flaw) in FLAWS.items():
        found = [[check in flags(n, 1, flaw) for _ in range(400)] for n in (30, 100, 300)]
        report(label, np.mean(found, axis=1), 400)
