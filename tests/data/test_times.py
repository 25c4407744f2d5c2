import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import simlab
from simlab import SimlabError
from simlab.data.model_matrix import build

MONTHS = pd.date_range("2019-01-01", periods=30, freq="MS")
QUARTERS = pd.period_range("2015Q1", periods=30, freq="Q")
HOLIDAYS = ["2023-12-25", "2023-12-26", "2024-01-01", "2024-01-15"]
TRADING = pd.bdate_range("2023-12-11", periods=40).drop(HOLIDAYS)


def lagged_rows(times, missing):
    """Return the places of the rows that have a lag, once the `missing` places are taken out."""
    data = pd.DataFrame({"t": times, "place": np.arange(len(times))}).drop(missing)
    matrix = build(data.sample(frac=1, random_state=0), "place ~ lag(place)", time="t")
    assert np.array_equal(matrix.x[:, 0], matrix.y - 1)
    return matrix.y.tolist()


@pytest.mark.parametrize(
    "times",
    [
        np.arange(1990, 2020),
        np.arange(1870, 2020, 5),
        (2019 + np.arange(30) / 12).round(2),
        MONTHS,
        MONTHS.date,
        MONTHS.to_period(),
        *(MONTHS.strftime(form) for form in ("%Y-%m", "%d/%m/%Y", "%m/%d/%y", "%b-%y", "%YM%m")),
        MONTHS.strftime("%Y%m").astype(int),
        MONTHS.strftime("%Y.%m").astype(float),
        pd.date_range("2019-01-01", periods=30, freq="BME").strftime("%Y%m%d").astype(int),
        *(QUARTERS.strftime(form) for form in ("%YQ%q", "Q%q %Y", "%Y-q%q")),
        QUARTERS.strftime("%Y.%q").astype(float),
        QUARTERS.end_time.strftime("%d.%m.%Y"),
        pd.date_range("1990", periods=30, freq="YE"),
        pd.date_range("2024-01-05", periods=30, freq="7D")
        - pd.to_timedelta(1 * (np.arange(30) == 4), "D"),
        pd.date_range("2024-01-01", periods=30).strftime("%d %b %Y"),
        pd.date_range("2024-03-30 12:00", periods=30, freq="h", tz="Europe/Berlin"),
    ],
)
def test_a_lag_is_missing_after_a_gap_however_times_are_kept(times):
    expected = [place for place in range(1, 30) if place not in (7, 8, 20, 21, 22)]
    assert lagged_rows(times, missing=[7, 20, 21]) == expected


@pytest.mark.parametrize("times", [TRADING, TRADING.strftime("%Y%m%d").astype(int)])
def test_weekends_and_holidays_are_no_gaps_but_a_lost_week_is(times):
    expected = [place for place in range(1, len(times)) if not 25 <= place <= 30]
    assert lagged_rows(times, missing=range(25, 30)) == expected


def test_a_day_on_which_other_firms_trade_is_a_gap():
    data = pd.DataFrame({"t": [*TRADING, *TRADING], "firm": np.repeat(["a", "b"], len(TRADING))})
    data = data.assign(y=np.arange(len(data)) ** 2).drop(3)
    matrix = build(data, "diff(y) ~ 1", time="t", cluster="firm")
    assert matrix.dropped == [1, 4, len(TRADING)]


def panel():
    rng = np.random.default_rng(0)
    data = pd.MultiIndex.from_product([[*"abcd"], range(2000, 2020)], names=["firm", "year"])
    data = data.to_frame(index=False).assign(x=rng.lognormal(size=80), y=rng.normal(size=80))
    data.loc[[5, 44], "y"] = np.nan
    return data.assign(g=rng.choice(["no", "yes"], 80))


def test_lags_and_differences_stay_within_clusters():
    data, lost = panel(), [8, 30, 31]
    known = data.assign(**{name: data[name].drop(lost) for name in "xyg"})
    series = known.groupby("firm")
    expected = pd.DataFrame(
        {
            "diff(y)": series.y.diff(),
            "lag(log(x), 1)": np.log(series.x.shift(1)),
            "lag(log(x), 2)": np.log(series.x.shift(2)),
            "lag(diff(x, 2), -1)": series.x.diff(2).groupby(known.firm).shift(-1),
            "lag(g)[yes]": series.g.shift().map({"no": 0, "yes": 1}),
        }
    ).dropna()
    formula = "diff(y) ~ lag(log(x), 1:2) + lag(diff(x, 2), -1) + lag(g)"
    matrix = build(data.drop(lost)[::-1], formula, time="year", cluster="firm")
    assert [matrix.response, *matrix.names] == [*expected]
    assert_allclose(np.column_stack([matrix.y, matrix.x]), expected)
    assert not matrix.lagged_response
    assert build(data, "y ~ lag(y)", time="year", cluster="firm").lagged_response


def test_newey_west_weighs_pairs_by_their_distance_in_time(cli):
    data = panel().drop([8, 30, 31]).sample(frac=1, random_state=0)
    data.to_csv("panel.csv", index=False)
    options = "--time year --cluster firm --se NW --lags 3 --json --no-figure"
    _, out, _ = cli(f"fit panel.csv y~x {options}")
    data = data.dropna()
    x = np.column_stack([np.ones(len(data)), data.x])
    scores = np.linalg.pinv(x)[1] * (data.y - x @ np.linalg.pinv(x) @ data.y).to_numpy()
    year, firm = data.year.to_numpy(), data.firm.to_numpy()
    weights = np.maximum(1 - abs(year - year[:, None]) / 4, 0) * (firm == firm[:, None])
    assert_allclose(json.loads(out)["coefficients"][1]["se"] ** 2, scores @ weights @ scores)


def test_new_rows_give_their_lags_by_name():
    report = simlab.fit(panel(), "y ~ lag(x,2)", time="year", cluster="firm", predict="lag(x,2)=3")
    intercept, slope = (row["estimate"] for row in report.coefficients)
    assert report.predictions[0]["estimate"] == pytest.approx(intercept + 3 * slope)


@pytest.mark.parametrize("dates", [MONTHS, MONTHS.strftime("%d/%m/%Y"), MONTHS.strftime("%b %Y")])
def test_a_date_is_a_trend_in_days_since_1970(dates):
    days = MONTHS.to_numpy("datetime64[D]").astype(float)
    data = {"date": dates, "y": 2 * days + np.cos(days)}
    report = simlab.fit(data, "y ~ date", predict="date=1970-01-11")
    line = np.polyfit(days, data["y"], 1)
    assert_allclose([row["estimate"] for row in report.coefficients], line[::-1])
    assert report.predictions[0]["estimate"] == pytest.approx(np.polyval(line, 10))
    assert report.predictions[0]["x:date"] == "1970-01-11"
    assert build(data, "y ~ I(date >= '2020-01-01')").x.sum() == 18


@pytest.mark.parametrize(
    "periods", [["2020Q1", "2020Q2", "2020Q3"], ["2008-09", "2009-10", "2010-11"]]
)
def test_named_periods_that_rows_share_are_labels(periods):
    data = {"y": range(6), "t": periods * 2}
    assert build(data, "y ~ t").names == [f"t[{period}]" for period in periods[1:]]
    assert build(data, "y ~ as.Date(t)").names == ["as.Date(t)"]


def test_a_trend_is_refused_if_day_and_month_could_be_swapped():
    with pytest.raises(SimlabError, match="such as 2024-01-31"):
        build({"y": [1, 2, 4], "t": ["01/02/2024", "01/03/2024", "01/04/2024"]}, "y ~ t")
