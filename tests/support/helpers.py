"""One rule for every statistical test: agree within Z Monte Carlo standard errors."""

import math

# A right answer fails one check in 150,000, so thousands of checks need no lucky seed.
Z = 4.5


def agrees(row, expected, *, rounding=1e-9, their_mcse=0.0):
    """`rounding` is the error in `expected`, and `their_mcse` its own, if it too was simulated."""
    mcse = row["mcse"]
    if (
        0 < expected < 1
        and min(row["value"], 1 - row["value"]) * row["reps"] < 30
        and row["value"] >= 0
    ):
        # The observed MCSE of a rare event is unreliable, and zero if none was seen.
        count = row["value"] * row["reps"]
        if math.isclose(count, round(count), abs_tol=1e-6):
            mcse = max(mcse, math.sqrt(expected * (1 - expected) / row["reps"]), 1 / row["reps"])
    return abs(row["value"] - expected) <= Z * math.hypot(mcse, their_mcse) + rounding


def assert_agrees(row, expected, **allowances):
    assert agrees(row, expected, **allowances), (row, expected)


def assert_matches_theory(results, rounding=2e-5):
    rows = [row for row in results.rows if row["theory"] is not None]
    assert rows
    for row in rows:
        assert_agrees(row, row["theory"], rounding=rounding * max(1, abs(row["theory"])))
