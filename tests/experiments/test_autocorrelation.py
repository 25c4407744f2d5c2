"""`autocorrelation` teaches what it claims to."""

from helpers import assert_agrees

import simlab


def test_classical_coverage_follows_the_signs_of_the_autocorrelations():
    outcome = simlab.run("autocorrelation", n=200, rho="-0.7,0,0.7", x_rho=0.7, lags=18)
    results = outcome.results
    cover = {row["method"]: row for row in results.select(None, "coverage", rho=0.7)}
    assert_agrees(cover["classical"], 0.753, rounding=0.001)
    assert_agrees(cover["NW"], 0.886, rounding=0.001)
    assert_agrees(cover["classical (x-rho 0)"], 0.95)
    assert (
        cover["HC3"]["value"]
        < 0.77
        < 0.91
        < cover["EWC"]["value"]
        < cover["Prais-Winsten"]["value"]
    )
    assert results.value("classical", "coverage", rho=-0.7) > 0.99
    assert_agrees(results.row("Durbin-Watson", "detection", rho=0), 0.05)
    assert results.value("Durbin-Watson", "detection", rho=0.7) > 0.99
    assert "18 lags" in " ".join(outcome.message.notes)
