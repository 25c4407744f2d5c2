"""A lineup hides the real residuals fairly, and keeps its answer apart."""

import json
import re
from pathlib import Path

import numpy as np
from layout import layout_faults
from numpy.testing import assert_allclose

import simlab
from simlab import plot
from simlab.analysis.lineup import Lineup
from simlab.analysis.model import Model
from simlab.data.model_matrix import build
from simlab.plot.canvas import panel_figure


def test_decoys_are_residuals_of_the_same_fit_and_size_in_changing_places():
    model = Model.of(build("test-scores", "`Test Score` ~ `Hours Slept`", weights="Aptitude"))
    hidden = Lineup.of(model)
    sets = np.array([*hidden.residuals()])
    assert_allclose(sets[hidden.place - 1], model.weighted_resid)
    assert_allclose(sets @ model.fit.basis, 0, atol=1e-9)
    assert_allclose((sets**2).sum(axis=1), model.fit.residual_ss)
    assert {Lineup.of(model).place for _ in range(1000)} == {*range(1, 21)}


def test_the_answer_names_the_cell_that_shows_the_real_residuals():
    x = np.arange(1000.0)
    report = simlab.fit({"x": x, "y": np.where(x == 333, 1e4, x % 7)}, "y ~ x", lineup=True)
    points = report.figure().axes[0].collections[-1].get_offsets()
    across, up = points[np.argmax(points[:, 1] % 1)].astype(int)  # the outlier outlives thinning
    assert f"plot {5 * (3 - up) + across + 1}." in report.reveal()


def test_only_the_answers_file_holds_the_answer(cli):
    _, out, err = cli("fit anscombe y2~x2 --lineup --json --format svg --html")
    files = map(Path, json.loads(out)["files"])
    telling = [file.name for file in files if re.search(r"plot \d", file.read_text())]
    assert [name.endswith("_answer.txt") for name in telling] == [True]
    assert not re.search(r"plot \d", out + err)


def test_a_lineup_fits_one_panel():
    residuals = np.random.default_rng(0).normal(size=(20, 40))
    figure = panel_figure(lambda axes: plot.lineup(axes, np.arange(40), residuals, reveal=20))
    assert [text.get_text() for text in figure.axes[0].texts] == [str(k + 1) for k in range(20)]
    assert not layout_faults(figure)
