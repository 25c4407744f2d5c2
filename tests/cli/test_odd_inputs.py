"""Whatever a table, formula or study holds, a command gives a result or refuses it plainly."""

import random
from pathlib import Path

import odd_inputs
import pytest

SEEDS = range(150)


@pytest.fixture
def outcome(cli):
    def run(*line):
        status, out, err = cli([*line, "--no-figure", "--json"])
        assert out.startswith("{") if status == 0 else "Error: " in err, line
        return status

    return run


@pytest.mark.parametrize("make", [odd_inputs.text_table, odd_inputs.workbook])
def test_tables(outcome, make):
    statuses = set()
    for rng in map(random.Random, SEEDS):
        Path("FILE").write_bytes(make(rng))
        command, *rest = rng.choice(odd_inputs.USES)
        statuses.add(outcome(command, "FILE", *rest))
    assert statuses == {0, 2}


def test_formulas(outcome):
    rows = (
        f"{i * i % 17},{1 + i / 7},{i % 4},{'ant' if i % 3 else 'bee'},{i > 9}" for i in range(30)
    )
    Path("FILE").write_text("\n".join(["y,x,k,g,h", *rows]))
    # The space keeps a leading minus from being taken for an option.
    formulas = (f" {odd_inputs.formula(rng)}" for rng in map(random.Random, SEEDS))
    assert {outcome("fit", "FILE", formula, "--predict", "FILE") for formula in formulas} == {0, 2}


def test_studies(outcome):
    statuses = set()
    for rng in map(random.Random, SEEDS):
        Path("odd.toml").write_text(odd_inputs.study(rng))
        statuses.add(outcome("study", "odd.toml", "--reps", "5"))
    assert statuses == {0, 2}
