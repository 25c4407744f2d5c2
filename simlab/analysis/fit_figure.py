"""The figure of a fit: the data with the fitted bands, and four pictures of the residuals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from simlab import plot
from simlab.analysis.model import Model
from simlab.data.model_matrix import ModelMatrix
from simlab.kernels.jit import Array
from simlab.report import short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
from matplotlib.dates import AutoDateFormatter, AutoDateLocator

_DOTS = 2000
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


def draw(model: Model, level: float, curves: dict[str, Array], slide: plot.Slide) -> None:
    fit, key = model.fit, ""
    if model.no_noise:
        (axes,) = slide.panels("A", top=0.2, key=model.no_noise)
        _draw_fit(axes, model, level, np.arange(fit.n)[:_DOTS])
        return
    leverage, cook = fit.leverage, np.nan_to_num(fit.cooks_distance)
    standard = model.weighted_resid / fit.sigma / np.sqrt(np.maximum(1 - leverage, 1e-10))
    shown = _choose(standard, leverage, cook)
    if len(shown) < fit.n:
        key = f" {len(shown):,} rows are drawn, the most extreme among them."
    key = (
        f"Dark band: {100 * level:g}% for the mean; light: for a new case (classical). Residuals "
        f"are standardised. Dashed: the ideal.{key}"
    )
    main, spread, order, normal, pull, *forms = slide.panels(
        "ABC;FDE" if curves else "ABC;ADE", widths=(1.25, 1, 1), top=0.2, gap=1.35, key=key
    )
    _draw_fit(main, model, level, shown)

    fitted = model.design.y - fit.resid
    timed = model.design.periods is not None
    places = np.arange(1, fit.n + 1) if timed else model.design.rows
    for axes, x in (spread, fitted), (order, places), (pull, leverage):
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
    words = f"row {model.design.rows[worst]:,}: Cook's D {cook[worst]:#.2g}"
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


def _mark_dates(axes: Axes, design: ModelMatrix) -> None:
    """Label a trend's axis with dates. Matplotlib too counts them in days since 1970."""
    if design.lone_predictor and design.lone_predictor[0] in design.dates:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=4))
        axes.xaxis.set_major_formatter(AutoDateFormatter(locator))
        axes.set_xlabel(short(design.lone_predictor[0], 34))


def _draw_fit(axes: Axes, model: Model, level: float, shown: Any) -> None:
    design, fit = model.design, model.fit
    if lone := design.lone_predictor:
        across, line = lone[1][shown], grid(design)
        x = design.at({lone[0]: line})[0]
        name = lone[0]
    else:
        across, name = (design.y - fit.resid)[shown], "Fitted value"
        line, x = np.sort(across), design.x[shown[np.argsort(across)]]
    curve = x @ fit.coef[fit.intercept :] + fit.intercept * fit.coef[0]
    for new, alpha in [] if model.no_noise else [(True, 0.1), (False, 0.25)]:
        band = fit.predict(x, level=level, new=new)
        axes.fill_between(line, band.low, band.high, color=plot.BLUE, alpha=alpha, linewidth=0)
    axes.plot(line, curve, color=plot.BLUE)
    plot.sample(axes, across, design.y[shown], plot.INK)
    _title(axes, "The fit", "Look for points that leave the band", name, design.response)
    _mark_dates(axes, design)


def _draw_forms(axes: Axes, design: ModelMatrix, curves: dict[str, Array], shown: Any) -> None:
    assert design.lone_predictor
    predictor, x = design.lone_predictor
    plot.sample(axes, x[shown], design.y[shown], plot.PALE)
    low, high = axes.get_ylim()
    for name, curve in curves.items():
        color, dash = _FORM_STYLES[name]
        axes.plot(grid(design), curve, color=color, linestyle=dash, linewidth=1.6, label=name)
    axes.set_ylim(low, high + 0.55 * (high - low))
    axes.legend(
        ncols=3,
        loc="upper left",
        fontsize=10.5,
        handlelength=1,
        columnspacing=0.7,
        handletextpad=0.4,
        borderaxespad=0,
    )
    _title(
        axes,
        "Other forms",
        "Look for where they part",
        predictor,
        design.response,
    )
    _mark_dates(axes, design)
