"""HC2-BM's degrees of freedom, against matrices of rows by rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from simlab import ols


@pytest.mark.parametrize(("n", "k"), [(300, 3), (300, 40), (6000, 50)])
def test_they_follow_their_definition_whether_the_design_is_narrow_or_wide(n, k):
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=(2, n)), rng.lognormal(size=(2, n, k))
    fit = ols(y, x)
    alone = fit.estimate(2, se="HC2-BM").df
    assert_allclose(fit.combination(np.eye(k + 1), se="HC2-BM").df[:, 2], alone)

    design = np.column_stack([np.ones(n), x[1]])
    pull = np.linalg.pinv(design)
    d = pull[2] ** 2 / (1 - np.vecdot(design, pull.T))
    squares = 0  # of G = MDM, whose traces are those of DM
    for rows in np.array_split(np.arange(n), 20):
        leave = np.eye(len(rows), n, rows[0]) - design[rows] @ pull
        squares += d[rows] @ leave**2 @ d
    assert_allclose(alone[1], (pull[2] @ pull[2]) ** 2 / squares)
