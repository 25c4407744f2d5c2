"""Which trials are compiled, and that a compiled run has the numbers of any other."""

import logging
import time

import numpy as np
import pytest

import simlab
from simlab import DISTRIBUTIONS, Design, Gaussian, Generator, LinearModel, Treatment, simulate
from simlab.engine.plan import make_plans
from simlab.engine.validation import arrays, first_difference, sample
from simlab.methods import METHODS

PANEL = LinearModel((0, 1), [Treatment(3, start=(2, 4))], Gaussian(rho=0.5, icc=0.2, panel=True))
CURVED = LinearModel({"x1": 1, "x1*x2": 1, "x2^2": 1}, gamma=0.3, variance="mean", correlation=0.3)
UNEQUAL = np.repeat(np.arange(6), [1, 2, 2, 5, 8, 12])


def fan(rng):
    x = rng.normal(30)
    fit = simlab.ols(1 + 2 * x + np.exp(x / 2) * rng.normal(30), [x])
    slope = fit.estimate(1, truth=2, se="HC3")
    pictures = {"t": simlab.Histogram(slope.t, 0, 9), "first": simlab.Keep(x, 1200)}
    return {"HC3": slope, "covers": slope.covers, "small p": slope.p < 0.001} | pictures


def instrumented(rng):
    z, shared = rng.normal(30), rng.normal(30)
    x = z + shared + rng.normal(30)
    fit = simlab.two_stage_least_squares(x + shared, [x], [z])
    return {"2SLS": fit.estimate(1, 1, se="HC1"), "F": fit.first_stage_f[:, 0]}


COMPILED = {
    "every method": Design(LinearModel((1, 2, 3), gamma=0.5), 30, METHODS, clusters=UNEQUAL),
    "on fixed x": Design(LinearModel((1, 2), gamma=0.5, fixed=True), 30, METHODS, clusters=6),
    "weights": Design(CURVED, 30, ["classical", "HC3", "CR2"], clusters=6, weights=UNEQUAL + 1),
    "a panel": Design(
        PANEL,
        30,
        ["HC3", "HC2-BM", "cluster", "CR2", "CR3", "wild"],
        clusters=6,
        absorb=("cluster", "period"),
    ),
    "a score": Design(CURVED, 30, score=lambda r2, durbin_watson: {"a": r2, "b": durbin_watson}),
    "free-form": fan,
    "two stages": instrumented,
} | {
    name: Design(LinearModel((0, 1), [kind()], kind(rho=0.4, icc=0.3, sd=2)), 20, clusters=4)
    for name, kind in DISTRIBUTIONS.items()
}


@pytest.mark.parametrize("name", COMPILED)
def test_a_program_gives_the_numbers_of_its_trial(name, caplog):
    caplog.set_level(logging.DEBUG, "simlab")
    (plan,) = make_plans(COMPILED[name], [{}], seed=3)
    assert plan.compiled, caplog.text
    expected = sample(plan.trial, Generator(3, 77, start=5001))
    assert first_difference(expected, arrays(plan.program(5001, 77), 77), 0) is None


def test_a_compiled_run_is_the_same_on_any_threads_and_in_batches_of_ones_own():
    one, three, plain = (
        simulate(fan, reps=2500, seed=1, **options)
        for options in ({"threads": 1}, {"threads": 3}, {"batch": 300})
    )
    assert one.rows == three.rows
    np.testing.assert_allclose(*([row["value"] for row in run.rows] for run in (one, plain)), 1e-10)
    np.testing.assert_array_equal(one.kept("first"), plain.kept("first"))


class Counter:
    calls = 0

    def __call__(self, rng):
        self.calls += 1
        return {"z": rng.normal()}


def forgiving(rng):
    try:
        return {"z": np.median(rng.normal(5), axis=1)}
    except Exception:
        return {"z": rng.normal()}


PLAIN = {
    "it calls median": forgiving,
    "it calls sleep": lambda rng: time.sleep(0) or {"z": rng.normal()},
    "it calls print": lambda rng: print(end="") or {"z": rng.normal()},
    "it calls getLogger": lambda rng: logging.getLogger().info("") or {"z": rng.normal()},
    "sets an attribute": Counter(),
    "needs the drawn numbers": lambda rng: {"z": rng.normal() * (1 if rng.start >= 0 else 2)},
    "depends on the numbers": lambda rng: {"z": (z := rng.normal()) + isinstance(z, np.ndarray)},
}


@pytest.mark.parametrize("cause", PLAIN)
def test_a_trial_that_does_more_than_compute_is_called_as_it_is(cause, caplog):
    caplog.set_level(logging.DEBUG, "simlab")
    (plan,) = make_plans(PLAIN[cause], [{}], seed=1, audited=False)
    assert not plan.compiled
    assert cause in caplog.text


def test_a_check_still_fails_in_a_late_replication():
    def trial(rng):
        return {"y": rng.normal(sd=rng.normal() + 3.7)}

    assert (Generator(2, 1000).normal() > -3.7).all()
    with pytest.raises(simlab.SimlabError, match="sd must be"):
        simulate(trial, reps=10**6, seed=2)
