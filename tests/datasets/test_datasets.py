import numpy as np
import pytest
from numpy.testing import assert_allclose

import simlab


def test_tables_give_their_published_figures():
    heights = simlab.dataset("galton")
    assert_allclose(simlab.ols(heights["child"], heights["parent"]).coef[1], 0.646290582)
    quartet = simlab.dataset("anscombe")
    for k in "1234":
        assert_allclose(simlab.ols(quartet[f"y{k}"], quartet[f"x{k}"]).coef, [3, 0.5], atol=0.003)
    batters = simlab.dataset("batters")
    assert batters["name"][batters["first"].argmax()] == "Roberto Clemente"
    assert_allclose(batters["first"], np.round(batters["first_hits"] / 45, 3))


def test_commands_take_a_table_by_name():
    assert simlab.fit("galton", "child ~ parent").n == 928
    assert simlab.retest("batters", "first", "rest").n == 18


def test_an_unknown_table_lists_the_known():
    with pytest.raises(simlab.SimlabError, match="Did you mean 'galton'"):
        simlab.dataset("galtn")
