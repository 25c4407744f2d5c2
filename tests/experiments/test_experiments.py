"""What must hold for every experiment."""

import ast
import inspect
import json
import re

import pytest
from helpers import assert_matches_theory
from layout import layout_faults

import simlab
from simlab import SimlabError, lesson, plot, theory
from simlab.lesson.experiment import catalogue
from simlab.lesson.parameters import is_list, limits

each_experiment = pytest.mark.parametrize(
    "experiment", catalogue(), ids=lambda experiment: experiment.name
)


def extremes(experiment):
    """Yield each parameter at its limits, and at zero, where effects tend to vanish."""
    for name, field in experiment.parameters.model_fields.items():
        allowed = limits(field)
        values = {allowed.low, allowed.high, *allowed.choices[:1], *allowed.choices[-1:]} - {None}
        if allowed.low is not None and allowed.low < 0 < allowed.high:
            values.add(0)
        yield from ({name: value} for value in sorted(values))
        if is_list(field) and allowed.choices:
            yield {name: allowed.choices}


def assert_presentable(outcome):
    json.loads(outcome.to_json())
    figure = outcome.figure()
    words = [text.get_text() for text in figure.findobj(lambda artist: hasattr(artist, "get_text"))]
    assert not re.search(r"\b(nan|inf|None)\b", " ".join([*words, outcome.message.takeaway]))
    assert 2 <= len(re.findall(r"[.?!](?: |$)", outcome.message.takeaway)) <= 3
    return figure


@each_experiment
def test_a_default_run_matches_theory_and_is_laid_out_cleanly(experiment):
    outcome = simlab.run(experiment, seed=2)
    assert_matches_theory(outcome.results)
    assert not layout_faults(assert_presentable(outcome))


@each_experiment
def test_only_the_public_api_is_used(experiment):
    public = {
        "simlab": {*simlab.__all__, "lesson", "methods", "plot", "theory"},
        "lesson": lesson.__all__,
        "plot": plot.__all__,
        "theory": theory.__all__,
    }
    for node in ast.walk(ast.parse(inspect.getsource(experiment.module))):
        match node:
            case ast.ImportFrom(module=home) if home.startswith("simlab"):
                assert all(
                    alias.name in public[home.removeprefix("simlab.")] for alias in node.names
                )
            case ast.Attribute(value=ast.Name(id=home)) if home in public:
                assert node.attr in public[home]


@each_experiment
def test_one_replication_is_enough_to_present(experiment):
    assert_presentable(simlab.run(experiment, reps=1))


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("experiment", "settings"),
    [
        pytest.param(experiment, settings, id=f"{experiment.name}-{settings}")
        for experiment in catalogue()
        for settings in extremes(experiment)
    ],
)
def test_every_limit_runs(experiment, settings):
    try:
        experiment.parameters.read(settings)
    except SimlabError as error:
        # Only a rule that spans several parameters may refuse a value within its own limits.
        assert "out of range" not in str(error)  # noqa: PT017
        return
    large = any(isinstance(value, int) and value >= 1000 for value in settings.values())
    figure = assert_presentable(simlab.run(experiment, reps=3 if large else 2000, **settings))
    assert not layout_faults(figure)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("regression-to-the-mean", {"skill_sd": 9e4, "luck_sd": 9e4}),
        ("regression-to-the-mean", {"skill_sd": 1e6, "luck_sd": 3e5, "top": 0.001}),
        ("regression-to-the-mean", {"skill_sd": 1e-4, "luck_sd": 1e-4}),
        ("heteroscedasticity", {"gamma": [0, 4.5], "seed": 5}),
        ("heteroscedasticity", {"gamma": [0, -5], "seed": 5}),
    ],
)
def test_long_numbers_do_not_collide(name, settings):
    assert not layout_faults(simlab.run(name, reps=2000, **settings).figure())
