"""HC5 against its definition, and through every front end that reads the table of methods."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import simlab

rng = np.random.default_rng(5)
X = rng.lognormal(sigma=1.5, size=(40, 60, 2))
Y = X[..., 0] * rng.normal(size=(40, 60))
WEIGHTS = rng.uniform(0.5, 2, 60)


def hc5(y, x, weights=1.0):
    """Cribari-Neto, Souza and Vasconcellos (2007), with k = 0.7 as in R's sandwich."""
    root = np.sqrt(weights) * np.ones(len(y))
    design = np.column_stack([np.ones(len(y)), x]) * root[:, None]
    (n, p), bread = design.shape, np.linalg.inv(design.T @ design)
    hat = design @ bread @ design.T
    h, resid = np.diag(hat), y * root - hat @ (y * root)
    delta = np.minimum(n * h / p, max(4, n * 0.7 * h.max() / p))
    meat = design.T @ np.diag(resid**2 / np.sqrt((1 - h) ** delta)) @ design
    return np.sqrt(np.diag(bread @ meat @ bread))


@pytest.mark.usefixtures("each_solver")
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_hc5_follows_its_definition(weights):
    expected = hc5(Y[7], X[7], 1.0 if weights is None else weights)
    assert_allclose(simlab.ols(Y[7], X[7], weights=weights).se("HC5"), expected)
    for y, x in (Y, X), (Y, X[7]), (Y[:9], X[:9]), (Y[:9], X[7]):
        assert_allclose(simlab.ols(y, x, weights=weights).se("hc5")[7], expected)


def test_a_gaussian_model_computes_hc5_and_not_a_compiled_neighbour():
    model = simlab.LinearModel((1, 2), gamma=0.5)
    y, x = model.draw(simlab.Generator(1), 20)
    found = model.estimate(simlab.Generator(1), 20, se=["HC2", "HC5"])
    assert_allclose(found["HC5"].se, hc5(y[0], x[0])[1])


def test_hc5_reaches_every_command(cli, tmp_path):
    def results(line):
        status, out, err = cli(f"{line} --json")
        assert status == 0, err
        return json.loads(out)

    pd.DataFrame({"y": Y[0], "x": X[0, :, 0]}).to_csv("data.csv", index=False)
    (tmp_path / "study.toml").write_text("n = 20\nreps = 50\nmethods = ['HC5']")
    assert "HC5" in cli("fit --help")[1]
    fitted = results("fit data.csv y~x --se HC5 --no-figure")["coefficients"]
    assert_allclose([row["se"] for row in fitted], hc5(Y[0], X[0, :, 0]))
    for line in (
        "stress data.csv y~x --reps 200",
        "study study.toml",
        "run heteroscedasticity --se HC5 --reps 50",
    ):
        assert "HC5" in {row["method"] for row in results(f"{line} --no-figure")["results"]}, line
