import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import simlab
from simlab import SimlabError
from simlab.data.model_matrix import build

R = Path(__file__).parents[1] / "fixtures" / "r"
RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": RNG.lognormal(size=60),
        "x": RNG.uniform(1, 5, 60),
        "k": RNG.integers(1, 5, 60),
        "g": RNG.choice(["ant", "bee", "cow"], 60),
        "h": RNG.choice(["no", "yes"], 60),
    }
)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *(
            (each, each)
            for each in ["y ~ x * g", "y ~ g * h + x", "y ~ g + h - 1", "y ~ 0 + x", "y ~ 1"]
        ),
        *(
            (each, each)
            for each in ["y ~ x:g", "y ~ g / x", "y ~ C(k) + x", "y ~ center(x) * k", "y ~ g:h + 0"]
        ),
        ("log(y) ~ sqrt(x) + I(k^3 + 1)", "np.log(y) ~ np.sqrt(x) + I(k**3 + 1)"),
        ("y ~ poly(x, 3, raw=TRUE)", "y ~ x + I(x**2) + I(x**3)"),
        ("y ~ (x + k + h)^2", "y ~ (x + k + h)**2"),
        ("y ~ poly(x, 2, raw=T)", "y ~ x + I(x**2)"),
        ("y ~ x:g + x:h", "y ~ x:g + x:h"),
        ("y ~ g + x %in% g", "y ~ g + x:g"),
        ("y ~ log(x, 2) + I(k %% 2)", "y ~ np.log2(x) + I(k % 2)"),
        ("y ~ sin(pi * x)", "y ~ np.sin(np.pi * x)"),
        ("y ~ I(x > 2 & k < 3 | h == 'no')", "y ~ I((x > 2) & (k < 3) | (h == 'no'))"),
        ("y ~ . - k", "y ~ x + g + h"),
        ("y ~ C(g, ref='cow') + I(x > 2)", "y ~ C(g, Treatment('cow')) + I(x > 2)"),
        ("y ~ as.factor(k) + I(g == 'bee')", "y ~ C(k) + I(g == 'bee')"),
    ],
)
def test_formulas_and_their_predictions_match_statsmodels(ours, theirs):
    report, expected = simlab.fit(DATA, ours, predict=DATA[:3]), smf.ols(theirs, DATA).fit()
    assert_allclose(
        sorted(each["estimate"] for each in report.coefficients), sorted(expected.params)
    )
    table = expected.get_prediction(DATA[:3]).summary_frame()
    found = [
        [each["estimate"], each["low"], each["prediction_high"]] for each in report.predictions
    ]
    assert_allclose(found, table[["mean", "mean_ci_lower", "obs_ci_upper"]])


def test_formulas_on_the_command_line_give_the_rank_and_residuals_of_lm(cli):
    for formula, rank, rss in pd.read_csv(R / "data_answers.csv").itertuples(index=False):
        status, out, _ = cli(["fit", str(R / "data.csv"), formula, "--json", "--no-figure"])
        assert status == 0, formula
        found = json.loads(out)
        assert len(found["coefficients"]) == rank, formula
        assert found["anova"][1]["ss"] == pytest.approx(rss, rel=1e-8), formula


def test_random_formulas_fit_the_model_of_lm_or_are_refused():
    data, refused = pd.read_csv(R / "mixed.csv"), []
    for formula, *expected in pd.read_csv(R / "mixed_answers.csv").itertuples(index=False):
        try:
            matrix = build(data, formula)
        except SimlabError:
            refused.append(formula)
            continue
        x = np.column_stack([np.ones((len(matrix.y), int(matrix.intercept))), matrix.x])
        coef, _, rank, _ = np.linalg.lstsq(x / np.linalg.norm(x, axis=0), matrix.y, rcond=1e-10)
        rss = np.sum((matrix.y - x / np.linalg.norm(x, axis=0) @ coef) ** 2)
        assert [len(x), rank, rss] == pytest.approx(expected, rel=1e-7), formula
    assert refused == ["y ~ ((z) - z - 1) * m + k", "y ~ b:(0 + g - g)"]


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("y ~ I(x>2) + I(2*k^2)", ["I(x > 2)", "I(2 * k^2)"]),
        ("y ~ I(x>2) - 1", ["I(x > 2)[FALSE]", "I(x > 2)[TRUE]"]),
        ("y ~ relevel(g, 'cow')", ["g[ant]", "g[bee]"]),
        ("y ~ relevel(factor(g), ref=2)", ["g[ant]", "g[cow]"]),
        ("y ~ factor(k %% 2)", ["factor(k %% 2)[1]"]),
        ("y ~ x:k + x:h", ["x:k", "x:h[yes]"]),
        ("y ~ k:C(k, ref=4) - 1", ["k:k[4]", "k:k[1]", "k:k[2]", "k:k[3]"]),
        ("y ~ h:poly(x, 1)", ["h[no]:poly(x, 1)[1]", "h[yes]:poly(x, 1)[1]"]),
    ],
)
def test_columns_are_named_for_what_they_hold(formula, names):
    assert build(DATA, formula).names == names


def test_arithmetic_on_the_left_is_computed():
    matrix = build(DATA, "y - x ~ .")
    assert_allclose(matrix.y, DATA.y - DATA.x)
    assert (matrix.response, [*matrix.inputs]) == ("y - x", ["k", "g", "h"])


def test_an_offset_is_taken_from_the_response_and_added_to_predictions():
    offset, plain = (
        simlab.fit(DATA, formula, predict="x=2,k=3")
        for formula in ("y ~ x + offset(log(k))", "y - log(k) ~ x")
    )
    assert (offset.coefficients, offset.r2, offset.f) == (plain.coefficients, plain.r2, plain.f)
    for key in "estimate", "low", "high", "prediction_low", "prediction_high":
        assert offset.predictions[0][key] == pytest.approx(plain.predictions[0][key] + np.log(3))
    offset, plain = (
        simlab.stress(DATA, formula, reps=200) for formula in ("y ~ x + offset(k)", "y - k ~ x")
    )
    assert offset.results == plain.results


def test_an_empty_cell_is_left_out_and_never_predicted():
    data = DATA[(DATA.g != "ant") | (DATA.h != "yes")]
    report = simlab.fit(data, "y ~ g * h", predict="g=cow,h=yes")
    assert "g[cow]:h[yes]" in " ".join(report.notes)
    mean = data.y[(data.g == "cow") & (data.h == "yes")].mean()
    assert report.predictions[0]["estimate"] == pytest.approx(mean)
    with pytest.raises(SimlabError, match="no case like row 2"):
        simlab.fit(data, "y ~ g * h", predict="g=ant,h=no;g=ant,h=yes")


def test_a_term_is_refused_only_where_it_is_undefined_in_a_row_that_is_used():
    data = {"y": [1, 2, None], "x": [1, 2, -1]}
    assert build(data, "y ~ log(x)").dropped == [3]
    assert_allclose(build(data, "y ~ ifelse(x > 1, log(x - 1), 5)").x, [[5], [0]])
    with pytest.raises(SimlabError, match="undefined or too large in row 1"):
        build(data, "y ~ I(sqrt(x - 2) > 0)")


def test_rows_are_coded_alike_in_every_block(monkeypatch):
    whole = build(DATA, "y ~ g * poly(x, 2) + h")
    monkeypatch.setattr("simlab.data.coding._BLOCK_CELLS", 100)
    assert np.array_equal(build(DATA, "y ~ g * poly(x, 2) + h").x, whole.x)


def test_poly_is_orthonormal_and_extends_to_new_rows():
    x = build(DATA, "y ~ poly(x, 3)").x
    assert_allclose(x.T @ x, np.eye(3), atol=1e-12)
    a, b = (simlab.fit(DATA, f"y ~ poly(x, 3{raw})", predict="x=7") for raw in ("", ", raw=True"))
    assert_allclose(a.predictions[0]["high"], b.predictions[0]["high"])


@pytest.mark.parametrize("formula", ["y ~ g:h", "y ~ x + x:g:h", "y ~ g:h + C(k):h"])
def test_interactions_without_their_margins_span_what_they_should(formula):
    ours, theirs = simlab.fit(DATA, formula), smf.ols(formula, DATA).fit()
    assert (ours.df, ours.r2) == (theirs.df_resid, pytest.approx(theirs.rsquared))


def test_a_dot_stands_for_every_other_column():
    data = {"y": [1, 2], "Y": [3, 5], "a": [2, 7]}
    assert build(data, "y ~ .^2").names == ["Y", "a", "Y:a"]


@pytest.mark.parametrize("name", ["उम्र", "น้ำหนัก", "e\u0301", "среднемесячная_зарплата_работников"])
def test_names_in_any_script_need_no_backticks(name):
    assert build({"y": [1, 2], name: [3, 5]}, f"y ~ {name}").names == [name]


def test_quoted_labels_may_hold_signs():
    data = {"y": [1, 2], "g": ["m^2|~", "b"]}
    assert build(data, "y ~ I(g == 'm^2|~')").x.tolist() == [[1], [0]]


def test_awkward_names_and_large_integers():
    data = {
        "2nd test (%)": [1, 2, 4],
        "class": [3 * 10**9, 1, 2],
        "a.b": [1, 2, None],
        "x^2~": [1, 5, 2],
    }
    found = build(data, "`2nd test (%)` ~ I(class^3) + center(a.b) + `x^2~`")
    assert found.names == ["I(class^3)", "center(a.b)", "x^2~"]
    assert found.x.tolist() == [[2.7e28, -0.5, 1], [1, 0.5, 5]]


@pytest.mark.parametrize(
    "attack",
    [
        "__import__('os').mkdir('ran')",
        "I(open('ran', 'w'))",
        "{open('ran', 'w')}",
        "I(x.to_csv('ran'))",
        "I([open('ran', 'w') for _ in 'a'])",
        "I((lambda: open('ran', 'w'))())",
        "poly(x, degree=open('ran', 'w'))",
        "C(g, ref=f\"{open('ran', 'w')}\")",
        "I(9^9^9^9 * x)",
    ],
)
def test_formula_text_never_runs(attack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SimlabError):
        simlab.fit(DATA, f"y ~ {attack}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + x^2", r"Write I\(x\^2\)"),
        ("y ~ log(x - 2)", "undefined or too large in rows"),
        ("y ~ lg(x)", "Unknown function 'lg'"),
        ("y ~ xx", "Did you mean 'x'"),
        ("y ~ log(g)", "arithmetic on labels"),
        ("g ~ x", "not one column of numbers"),
        ("y ~ x - offset(k)", "can only be added"),
        ("y ~ x * offset(k)", "can only be added"),
        ("y ~ offset(g)", "one column of numbers"),
        ("y ~ x + (1 | g)", r"x \| firm"),
        ("y ~ I(x:k)", r"I\(a \* b\)"),
        ("y ~ sqrt(x, k)", r"Write sqrt\(x\)"),
        ("y ~ factor(g, levels = c('a'))", r"Write factor\(x, ref=...\)"),
        ("y ~ lag(x)", "--time"),
        ("y ~ y + x", "both sides"),
        ("y ~ Y + x", "both sides"),
        ("y ~ . - kk", "Unknown column 'kk'"),
        ("y ~ I(g == 'ant' | g == 'be')", "Unknown level 'be'"),
        ("y ~ I(k == '1')", "Drop the quotes"),
        (None, "must be text"),
        ("y ~ 2 * x", "For arithmetic"),
        ("y ~ my column", "backticks"),
        ("y", "one ~"),
        ("y ~ x + I(2 * x)", r"'I\(2 \* x\)' is a linear function of 'x'"),
        ("y ~ C(x) + k", "has 60 levels"),
        ("y ~ C(x) * C(y)", "The limits are 500 terms"),
        ("y ~ " + " * ".join(f"I(x + {i})" for i in range(40)), "expands to over"),
        ("y ~ np.log(x)", "Unknown function 'np.log'"),
        ("y ~ I(x" + " + x" * 100 + ")", "over 100 operations deep"),
        ("y ~ I(" + "-" * 9000 + "x)", "cannot be read"),
        ("y ~ " + "(" * 4000 + "x", "cannot be read"),
    ],
)
def test_a_faulty_formula_is_explained(formula, message):
    with pytest.raises(SimlabError, match=message):
        simlab.fit(DATA, formula)


def test_the_limit_on_terms_can_be_reached():
    data = pd.DataFrame(RNG.normal(size=(3, 502))).add_prefix("x")
    assert len(build(data, "x0 ~ . - x1").names) == 500
    with pytest.raises(SimlabError, match="over 500 terms"):
        build(data, "x0 ~ .")
    with pytest.raises(SimlabError, match="over 500 terms"):
        build(data, "x0 ~ .^3")


def test_quoted_labels_keep_their_spelling():
    data = {"y": [1, 2], "g": ["_0_", "lot_9_b"]}
    names = build(data, "y ~ I(g == '_0_') + I(g == 'lot_9_b')").names
    assert names == ["I(g == '_0_')", "I(g == 'lot_9_b')"]


def test_factors_are_refused_before_they_fill_the_memory(monkeypatch):
    monkeypatch.setattr("simlab.data.coding.MAX_CELLS", 60 * 4)
    with pytest.raises(SimlabError, match="at least 5 terms"):
        build(DATA, "y ~ poly(x, 5) + poly(y, 9)")
