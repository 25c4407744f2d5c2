"""The figure of a fit: the data with the fitted bands, and four pictures of the residuals."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from simlab import plot
from simlab.analysis import prediction
from simlab.analysis.model import Model
from simlab.checks import SimlabError
from simlab.data.model_matrix import ModelMatrix
from simlab.kernels.jit import Array
from simlab.methods import Method
from simlab.report import short
from simlab.report.digits import brief

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_DOTS = 2000
_LEGEND: dict[str, Any] = {
    "handlelength": 1,
    "columnspacing": 0.7,
    "handletextpad": 0.4,
    "borderaxespad": 0,
}
_GROUP_LOOKS = list(
    zip(
        [plot.BLUE, plot.RED, plot.GREEN, plot.PURPLE, plot.ORANGE, plot.INK], "os^DvP", strict=True
    )
)
_FORM_STYLES = {
    "linear": (plot.BLUE, "-"),
    "semi-log": (plot.PURPLE, "-"),
    "quadratic": (plot.ORANGE, "-"),
    "cubic": (plot.ORANGE, ":"),
    "power": (plot.GREEN, "-"),
    "exponential": (plot.RED, "-"),
}


def grid(design: ModelMatrix) -> Array:
    """Return values across the range of a model's lone predictor, among them some of its own."""
    assert design.lone_predictor
    x = design.lone_predictor[1]
    even = np.linspace(x.min(), x.max(), 200)
    return np.unique(x) if len(np.unique(x[:_DOTS])) < 3 else even


def draw(
    model: Model, method: Method, level: float, curves: dict[str, Array], slide: plot.Slide
) -> None:
    fit = model.fit
    if model.no_noise:
        (axes,) = slide.panels("A", top=0.2, key=model.no_noise)
        _draw_fit(axes, model, method, level, np.arange(fit.n)[:_DOTS])
        return
    found = model.diagnosis
    leverage, cook, standard = found.hat_values, found.cooks_distance, found.standardised_resid
    shown = _choose(standard, leverage, cook)
    key = "Residuals are standardised. Dashed: the ideal."
    if bands := _bands(model):
        key = f"Bands: {method.name} {100 * level:g}% intervals for {' and '.join(bands)}. {key}"
    if len(shown) < fit.n:
        key += f" {len(shown):,} rows are drawn, the most extreme among them."
    main, spread, order, normal, pull, *forms = slide.panels(
        "ABC;FDE" if curves else "ABC;ADE", widths=(1.25, 1, 1), top=0.2, gap=1.35, key=key
    )
    _draw_fit(main, model, method, level, shown)

    timed = model.design.periods is not None
    places = np.arange(1, fit.n + 1) if timed else model.design.rows
    for axes, x in (spread, found.fitted), (order, places), (pull, leverage):
        plot.sample(axes, x[shown], standard[shown], s=np.clip(1200 / len(shown), 6, 26))
        plot.benchmark(axes, y=0)
        axes.set_ylim(np.array([-1.25, 1.25]) * max(abs(standard).max(), 2))
    if fit.n <= 200:
        order.plot(places, standard, color=plot.PALE, linewidth=0.8, zorder=0)
    _title(spread, "Against the fit", "Look for a curve or a fan", "Fitted value", "Residual")
    across = "Place in time" if timed else "Row"
    _title(order, "Against order", "Look for runs, drift or cycles", across, "Residual")
    order.locator_params("x", nbins=3, integer=True)

    shares = special.ndtr(np.linspace(-5.5, 5.5, _DOTS))  # every row in the tails, fewer between
    ranks = np.unique(np.round(shares * (fit.n - 1)).astype(int))
    expected = special.ndtri((ranks + 0.625) / (fit.n + 0.25))
    plot.sample(normal, expected, np.sort(standard)[ranks], s=np.clip(1200 / len(ranks), 6, 26))
    plot.line(normal, 0, 1)
    _title(normal, "Normal Q-Q", "Look for bends from the line", "Normal quantile", "Residual")

    worst = cook.argmax()
    pull.plot(leverage[worst], standard[worst], "o", color=plot.RED, markersize=7)
    pull.set_xlim(0, 1.1 * leverage.max())
    size = "leverage 1" if np.isinf(cook[worst]) else f"Cook's D {cook[worst]:#.2g}"
    words = f"row {model.design.rows[worst]:,}: {size}"
    pull.annotate(
        words,
        (leverage[worst], standard[worst]),
        (0.98, 0.02 if standard[worst] > 0 else 0.92),
        textcoords="axes fraction",
        ha="right",
        color=plot.RED,
        size=12,
    )
    _title(pull, "Influence", "Look for lone points far right", "Leverage", "Residual")
    for axes in forms:
        _draw_forms(axes, model.design, curves, shown)


def _choose(*measures: Array) -> Any:
    """Return the rows to draw: all, or an even selection and the most extreme."""
    n = len(measures[0])
    if n <= _DOTS:
        return np.arange(n)
    extreme = [np.argpartition(-abs(each), 30)[:30] for each in measures]
    return np.unique(np.concatenate([np.linspace(0, n - 1, _DOTS - 100).astype(int), *extreme]))


def _title(axes: Axes, title: str, hint: str, x: str, y: str) -> None:
    axes.set_title(title, pad=24)
    axes.annotate(
        hint, (0, 1), (0, 7), "axes fraction", "offset points", color=plot.GREY, size=12.5
    )
    axes.locator_params("x", nbins=4)
    axes.ticklabel_format(scilimits=(-4, 6))
    _name(axes.xaxis, x, 34)
    _name(axes.yaxis, y, 22 if axes.bbox.height < 400 else 40)


def _name(axis: Axis, name: str, room: int) -> None:
    """Label an axis, with any power of ten: in its usual corner that would cover other text."""
    formatter = axis.get_major_formatter()
    formatter.set_locs(list(axis.get_majorticklocs()))
    power = f" (× {formatter.get_offset()})" if formatter.get_offset() else ""
    axis.get_offset_text().set_visible(False)
    axis.set_label_text(short(name, room - len(power)) + power)


def _mark_dates(axes: Axes, design: ModelMatrix, name: str) -> None:
    """Label a trend's axis with dates. Matplotlib too counts them in days since 1970."""
    from matplotlib.dates import AutoDateFormatter, AutoDateLocator

    if name in design.dates:
        locator = AutoDateLocator(minticks=2, maxticks=4)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(AutoDateFormatter(locator))  # type: ignore[no-untyped-call]
        axes.set_xlabel(short(name, 34))


def _number_and_factor(design: ModelMatrix) -> tuple[str, str] | None:
    """Return the names of the inputs, if they are one of each. A dummy counts as a factor."""
    if len(design.inputs) != 2 or design.absorbed:
        return None
    numbers = [
        name
        for name, values in design.inputs.items()
        if isinstance(values, np.ndarray) and len(pd.unique(values)) > 2
    ]
    factors = [name for name in design.inputs if name not in numbers]
    return (numbers[0], factors[0]) if len(numbers) == 1 else None


def _draw_fit(axes: Axes, model: Model, method: Method, level: float, shown: Any) -> None:
    design = model.design
    if pair := _number_and_factor(design):
        name, hint = pair[0], f"A line for each {short(pair[1], 24)}"
        _draw_groups(axes, model, shown, *pair)
    else:
        if lone := design.lone_predictor:
            name, across, line = lone[0], lone[1][shown], grid(design)
            x = design.at({name: line})[0]
        else:
            name, across = "Fitted value", model.diagnosis.fitted[shown]
            line, x = np.sort(across), model.diagnosis.x[shown[np.argsort(across)]]
        hint = (
            "Both without the absorbed effects"
            if design.absorbed
            else "Look for points that leave the band"
        )
        if bands := _bands(model):
            mean = prediction.band(model, x, method, level)
        for target, alpha in bands.items():
            band = mean if target == "the mean" else prediction.new_case(model, x, mean.se, level)
            axes.fill_between(line, band.low, band.high, color=plot.BLUE, alpha=alpha, linewidth=0)
        axes.plot(line, _fitted(model, x), color=plot.BLUE)
        plot.sample(axes, across, model.diagnosis.y[shown], plot.INK)
    _title(axes, "The fit", hint, name, design.response)
    _mark_dates(axes, design, name)


def _fitted(model: Model, x: Array) -> Array:
    fit = model.fit
    return np.asarray(x @ fit.coef[fit.intercept :] + fit.intercept * fit.coef[0])


def _bands(model: Model) -> dict[str, float]:
    """Return what gets a band, and its opacity. A new case's would depend on its weight."""
    if model.no_noise or model.design.absorbed or _number_and_factor(model.design):
        return {}
    return {"the mean": 0.25} | ({"a new case": 0.1} if model.design.weights is None else {})


def _draw_groups(axes: Axes, model: Model, shown: Any, number: str, factor: str) -> None:
    """Draw each group's points, and its line across them. A few groups get a look each."""
    design = model.design
    across = np.asarray(design.inputs[number], float)
    codes, groups = pd.factorize(design.inputs[factor], sort=True)
    few, size = len(groups) <= len(_GROUP_LOOKS), np.clip(2500 / len(shown), 12, 42)
    for code in range(len(groups)):
        color, marker = _GROUP_LOOKS[code] if few else (plot.GREY, "o")
        rows, own = np.flatnonzero(codes == code), shown[codes[shown] == code]
        line = np.linspace(across[rows].min(), across[rows].max(), 60)
        inputs = {number: line, factor: design.inputs[factor][np.full(len(line), rows[0])]}
        with suppress(SimlabError):  # too few rows in the group to say what lies between them
            fitted = _fitted(model, design.at(inputs)[0])
            axes.plot(
                line, fitted, color=color if few else plot.BLUE, linewidth=2.2 if few else 0.8
            )
        style: dict[str, Any] = {"color": color, "marker": marker, "alpha": 0.6, "linewidths": 0}
        axes.scatter(across[own], design.y[own], size, **style)
    if few:
        low, high = axes.get_ylim()
        axes.set_ylim(low, high + 0.07 * ((len(groups) + 1) // 2) * (high - low))
        labels = [short(brief(group), 20) for group in groups]
        style = _LEGEND | {"fontsize": 12, "markerscale": 8 / size**0.5}
        axes.legend(axes.collections, labels, loc="upper left", ncols=2, **style)


def _draw_forms(axes: Axes, design: ModelMatrix, curves: dict[str, Array], shown: Any) -> None:
    assert design.lone_predictor
    predictor, x = design.lone_predictor
    plot.sample(axes, x[shown], design.y[shown], plot.PALE)
    low, high = axes.get_ylim()
    for name, curve in curves.items():
        color, dash = _FORM_STYLES[name]
        axes.plot(grid(design), curve, color=color, linestyle=dash, linewidth=1.6, label=name)
    axes.set_ylim(low, high + 0.55 * (high - low))
    axes.legend(ncols=3, loc="upper left", fontsize=10.5, **_LEGEND)
    _title(
        axes,
        "Other forms",
        "Look for where they part",
        predictor,
        design.response,
    )
    _mark_dates(axes, design, predictor)
