"""Inputs that carry more than their values: a pandas index, a mask or a missing label."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import simlab
from simlab import SimlabError, ols

rng = np.random.default_rng(0)
D = pd.DataFrame({"x": rng.normal(size=12), "z": rng.normal(size=12), "w": np.arange(1.0, 13)})
D = D.assign(y=2 * D.x + rng.normal(size=12), g=list("abc") * 4)
SORTED = D.sort_values("y")


@pytest.mark.parametrize(
    "call",
    [
        lambda: ols(SORTED.y, D[["x"]]),
        lambda: ols(SORTED.y, D.x),
        lambda: ols(D.y.to_numpy(), [D.x, SORTED.z]),
        lambda: ols(D.y, {"x": D.x, "y": SORTED.z}),
        lambda: ols(D.y, D[["x"]], weights=SORTED.w),
        lambda: ols(D.y.to_numpy(), D[["x"]]).se("cluster", groups=SORTED.g),
        lambda: ols(D.y, D.x).se("NW", times=SORTED.w),
        lambda: ols(D.y, D[["x", "z"]]).predict({"x": D.x, "z": SORTED.z}),
        lambda: ols(D.y, D[["x", "z"]]).predict([D.x, SORTED.z]),
        lambda: simlab.prais_winsten(SORTED.y, D[["x"]]),
        lambda: simlab.FORMS["linear"].fit(SORTED.y, D.x),
    ],
)
def test_rows_whose_indexes_differ_are_not_paired(call):
    with pytest.raises(SimlabError, match="different pandas indexes"):
        call()


def test_one_index_in_any_order_gives_the_same_fit():
    one, other = (
        ols(d.y, d[["x"]], weights=d.w).interval("cluster", groups=d.g) for d in (D, SORTED)
    )
    assert_allclose(one, other)


def test_a_row_of_a_data_frame_is_read_by_its_names():
    fit = ols(D.y, D[["x", "z"]])
    fitted = D.y - fit.resid
    for row in D.loc[3, ["z", "x"]], D.loc[3]:
        assert_allclose(fit.predict(row).value, fitted[3])
    assert_allclose(fit.predict([D.x[:2], D.z[:2]]).value, fitted[:2])
    line = ols(D.y, D[["x"]])
    assert_allclose(line.predict(D.x).value, D.y - line.resid)
    assert_allclose(line.predict(D.loc[3, ["z", "x"]]).value, [D.y[3] - line.resid[3]])


@pytest.mark.parametrize(
    "groups",
    [
        ["a", None] + ["b"] * 10,
        ["a", np.nan] + ["b"] * 10,
        ["a", " "] + ["b"] * 10,
        *(D.g.where(D.w != 2).astype(kind) for kind in (object, "string", "category")),
        D.w.where(D.w != 2).astype("Int64"),
        pd.to_datetime(D.w.where(D.w != 2)),
        np.ma.masked_equal(np.array(D.w), 2),
        np.ma.masked_where(D.w == 2, list(D.g)),
    ],
)
def test_a_missing_label_is_no_cluster(groups):
    with pytest.raises(SimlabError, match="missing the label of row 2"):
        ols(D.y, D.x).se("cluster", groups=groups)


def test_a_masked_value_is_never_fitted():
    masked, plain = np.ma.masked_equal(np.array(D.w), 2), D.y.to_numpy()
    for call in (
        lambda: ols(masked, plain),
        lambda: ols(plain, [masked]),
        lambda: ols(plain, D.x, weights=masked),
        lambda: simlab.prais_winsten(masked, plain),
        lambda: simlab.FORMS["linear"].fit(plain, masked),
    ):
        with pytest.raises(SimlabError, match="nan in row 2"):
            call()
    assert np.isnan(ols([plain, masked], D.x).coef[:, 1]).tolist() == [False, True]
