import numpy as np
import pandas as pd
import pytest
from helpers import Z

from simlab.analysis.dependence import FALSE_ALARMS, unnamed_dependence
from simlab.analysis.model import Model
from simlab.data.model_matrix import build


def table(seed, n=120):
    x, e, luck = np.random.default_rng(seed).normal(size=(3, n))
    firm, year = np.divmod(np.arange(n), 6)
    return pd.DataFrame({"x": x, "e": e, "firm": firm, "year": year, "luck": luck[firm]})


def found(data, formula="y ~ x", **options):
    return unnamed_dependence(Model.of(build(data, formula, **options)), 1)


@pytest.mark.parametrize(
    ("y", "order", "formula"),
    [
        ("x + e", "y", "y ~ x + C(firm)"),
        ("e * exp(x)", "x", "y ~ x"),
        ("exp(e) + luck", "firm", "y ~ x + C(firm) + C(year)"),
    ],
)
def test_independent_rows_rarely_trip_it_however_they_are_sorted(y, order, formula):
    samples = 40
    tables = (table(seed).eval(f"y = {y}").sort_values(order) for seed in range(samples))
    alarms = sum(bool(found(data, formula)) for data in tables)
    assert alarms <= samples * FALSE_ALARMS + Z * np.sqrt(samples * FALSE_ALARMS)


def test_neighbours_that_are_alike_or_opposed_trip_it():
    data = table(1)
    assert "along the rows" in found(data.eval("y = e + 2 * luck"))
    assert "along the rows" in found(data.assign(y=data.e - np.roll(data.e, 1)))
    assert not found(data.eval("y = e + 2 * luck"), cluster="firm")


def test_a_factor_in_the_formula_reveals_it_even_in_a_shuffled_file():
    data = table(1, 600).eval("y = e + 2 * luck * x").sample(frac=1, random_state=1)
    assert "--cluster firm" in found(data, "y ~ x + C(firm)")
    assert not found(data, "y ~ x + C(firm)", cluster="firm")
