"""The lesson on R² teaches what it claims to."""

import pytest
from helpers import agrees, assert_agrees, assert_matches_theory

import simlab


def test_junk_raises_r2_and_spoils_forecasts():
    results = simlab.run("r-squared", n=24, junk=8, slope=-0.5, spread="1,4", reps=20_000).results
    assert_matches_theory(results)
    assert not agrees(results.row("R²", "r2", junk=8), results.theory("R²", "r2", junk=0))
    assert_agrees(
        results.row("adjusted R²", "r2", junk=8), results.theory("adjusted R²", "r2", junk=0)
    )
    assert results.value("new data", "squared_error", junk=8) > 1.6
    assert results.value("x alone", "r2", spread=4) > 3 * results.value("x alone", "r2", spread=1)


@pytest.mark.parametrize(
    ("settings", "most"), [({"n": 29}, 19), ({"junk": 21}, 20), ({"junk": 100}, 20), ({"n": 10}, 0)]
)
def test_only_as_much_junk_is_added_as_the_rows_allow(settings, most):
    outcome = simlab.run("r-squared", reps=2000, **settings)
    assert_matches_theory(outcome.results)
    assert max(row["condition"]["junk"] for row in outcome.results.select("R²")) == most
    assert f"all that {most + 10} rows allow" in outcome.message.title


def test_the_title_changes_where_the_effect_vanishes():
    assert "With no junk" in simlab.run("r-squared", reps=200, junk=0).message.title
