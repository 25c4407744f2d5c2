"""How often do two unrelated series look related?

x and y are independent random walks, so neither says anything about the other. But each wanders,
a line through two wanderers usually tilts, and the t test counts every period as fresh evidence.
More data makes it worse. The residuals wander too, which a Durbin-Watson statistic near 0 gives
away. The changes from one period to the next are independent, so regress those instead.
"""

from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER, REPS = lesson.Topic.INDEPENDENCE, 4, 50_000
NOTE = lesson.Note(
    "A tiny p-value from a long series cannot be a fluke.",
    "Anything that wanders ends up higher or lower than it began, so any two such things seem to "
    "move together or apart. A thousand days of one drift are one coincidence, counted a thousand "
    "times. Ask instead whether they rise on the same days. Have the class name two trends.",
)
TABLE, ALPHA, PAIRS = ("significant", "durbin_watson"), 0.05, 9
LOOKS = {"levels": plot.look("classical"), "changes": plot.look("HC3")}


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = option(
        (10, 25, 50, 100, 250, 1000), "Periods in each series.", label="Days", low=10, high=100_000
    )
    rho: float = option(
        1.0, "Share of each value that carries over; 1 is a random walk.",
        label="Carry-over", low=0, high=1,
    )  # fmt: skip


View = lesson.View[Parameters, simlab.Results]


def series(sample: Any) -> dict[str, tuple[Any, Any]]:
    """Return x and y, as levels and as changes."""
    x, y = sample.x[..., 0], sample.y
    return {"levels": (x, y), "changes": (np.diff(x), np.diff(y))}


def design(p: Parameters, n: int) -> simlab.Design:
    lake = simlab.random_walk if p.rho == 1 else simlab.Gaussian(rho=p.rho)
    return simlab.Design(simlab.LinearModel((0, 0), regressors=lake, errors=lake), n, methods=())


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def tests(n: int, sample: Any) -> dict[Any, Any]:
        out: dict[Any, Any] = {}
        for method, (x, y) in series(sample).items():
            fit = simlab.ols(y, [x])
            significant = ~fit.estimate(1, truth=0, level=1 - ALPHA).covers
            out[method, "significant"], out[method, "r2"] = significant, fit.r2
            out[method, "durbin_watson"] = statistic = fit.durbin_watson
            out[method, "flagged"] = statistic < too_low[method][n]
            r = np.where(fit.coef[:, 1] < 0, -1, 1) * fit.r2**0.5
            out[method] = simlab.Keep(np.column_stack([r, significant]), 10_000)
        return out

    def exact(n: int) -> dict[tuple[str, str], float]:
        # Whichever regression has independent rows obeys the textbook.
        method, rows = ("changes", n - 1) if p.rho else ("levels", n)
        textbook = {"significant": ALPHA, "r2": 1 / (rows - 1), "durbin_watson": 2.0}
        return {(method, name): textbook[name] for name in textbook if p.rho in (0, 1)}

    limits = partial(theory.durbin_watson_limits, level=2 * ALPHA)
    too_low = {
        "levels": {n: limits(n, min(p.rho, 0.999))[0] for n in p.n},
        "changes": {n: limits(n - 1, (p.rho - 1) / 2)[0] for n in p.n},
    }
    return simulate(
        lambda n: design(p, n).replace(score=partial(tests, n)), {"n": p.n}, theory=exact
    )


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    def share(method: str, measure: str = "significant", n: int = max(p.n)) -> str:
        return lesson.percent(results.value(method, measure, n=n))

    kind = {1.0: "random walks", 0.0: "series with no memory"}.get(p.rho, "AR(1) series")
    rates = (f"{share('levels', n=n)} of samples of {n:,}" for n in sorted({min(p.n), max(p.n)}))
    cure = {
        1.0: "Differencing cures it",
        0.0: "There is nothing to cure, and differencing adds a correlation of its own",
    }.get(p.rho, "These are not random walks, so differencing is not an exact cure")
    return lesson.Message(
        f"Two unrelated {kind}, {max(p.n):,} days long, give a significant slope "
        f"{share('levels')} of the time; their changes do so {share('changes')} of the time",
        f"A 5% test relates two unrelated {kind} in {' and '.join(rates)}. At {max(p.n):,} days, "
        f"the Durbin-Watson test flags {share('levels', 'flagged')} of the regressions. {cure}: "
        f"the changes give a significant slope in {share('changes')} of samples.",
        ["Durbin-Watson flags a value below its approximate one-sided 5% critical value."],
    )


def pair(view: View, method: str) -> Any:
    """Return one of the first few pairs, which are ranked so that the middle one is typical."""
    pairs = series(design(view.p, max(view.p.n)).samples(view.seed, PAIRS))
    x, y = pairs["levels"]
    return np.array(pairs[method])[:, np.argsort(simlab.ols(y, [x]).r2)[view.value - 1]]


def paths(axes: plot.Axes, view: View) -> str:
    x, y = pair(view, "levels")
    reach = max(2.2 * len(x) ** 0.5 if view.p.rho == 1 else 4, np.abs([x, y]).max())
    plot.room(axes, right=0.65)
    series = [("Lake in\nPeru", x, plot.GREEN), ("Lake in\nFinland", y, plot.PURPLE)]
    for _, levels, color in series:
        axes.plot(range(1, len(x) + 1), levels, color=color, linewidth=1.5)
    axes.set(xlim=(0, len(x)), ylim=(-reach, reach), xlabel="Day", ylabel="Level, cm above normal")
    plot.label_ends(axes, [(name, len(x), levels[-1], color) for name, levels, color in series])
    axes.set_title("Two lakes that have nothing in common")
    kept = f"{view.p.rho:.0%} of " * (view.p.rho < 1)
    return f"Each day's level is {kept}the day before's, plus or minus a random amount."


def correlations(axes: plot.Axes, view: View) -> str:
    r, significant = view.found.kept("levels", n=max(view.p.n))[: view.value].T
    plot.pile(axes, r, (-1, 1), np.where(significant, plot.RED, plot.PALE))
    plot.key(axes, {"significant": plot.RED, "not significant": plot.PALE})
    plot.benchmark(axes, x=0, words="the truth: no link")
    axes.set_title(f"False alarms: {significant.sum():,.0f} in {lesson.count(len(r), 'pair')}")
    axes.set_xlabel("Correlation of two unrelated lakes")
    return f"A 5% test should be fooled 5% of the time. So far it is {significant.mean():.0%}."


def scatter(axes: plot.Axes, view: View, method: str = "levels") -> str:
    x, y = pair(view, method)
    fit, r = simlab.ols(y, x), lesson.number(np.corrcoef(x, y)[0, 1])
    plot.sample(axes, x, y, LOOKS[method]["color"], alpha=0.5)
    plot.line(axes, *fit.coef, color=plot.INK)
    axes.set(xlabel=f"Daily {method} in Peru, cm", ylabel=f"Daily {method} in Finland, cm")
    verdict = "a false alarm" if fit.p()[1] < ALPHA else "no link found"
    axes.set_title(f"Their {method} correlate {r}: {verdict}")
    t, statistic = lesson.number(fit.t()[1], 1), lesson.number(float(fit.durbin_watson))
    return (
        f"Each dot is a day. The slope has t = {t}, and past about ±2 counts as a link. The "
        f"Durbin-Watson check gives {statistic}: near 2 means independent days, and near 0 not."
    )


def false_alarms(axes: plot.Axes, view: View) -> str:
    plot.room(axes, right=0.75)
    plot.log_axis(axes, "x", view.p.n)
    axes.set(ylim=(0, 1), xlabel="Days in each series", ylabel="Pairs called significant")
    plot.highlight(axes, view.value)
    plot.benchmark(axes, y=ALPHA, words=f"{ALPHA:.0%} promised")
    plot.percent_axis(axes)
    plot.curves(axes, view.found.select(None, "significant"), "n", looks=LOOKS)
    fooled = view.found.value("levels", "significant", n=view.value)
    axes.set_title(f"Over {view.value:,} days, levels give {fooled:.0%} false alarms")
    return rates(view, view.value)


def rates(view: View, *days: int) -> str:
    say = "With {n:,} days, {0:.0%} of slopes are significant in levels, and {1:.0%} in changes."
    found = {n: [view.found.value(name, "significant", n=n) for name in LOOKS] for n in view.p.n}
    return " ".join(say.format(*found[n], n=n) for n in days or found)


PAIR = Control("pair", range(1, PAIRS + 1), "Pair of lakes", start=(PAIRS + 1) // 2)
DAYS = Control("n", lambda p: sorted(p.n), start=lambda p: max(p.n))
HOW_MANY = Guess(
    "Regress one lake on the other. What share of such pairs give a slope significant at 5%?",
    lambda view: view.found.kept("levels", n=max(view.p.n))[:, 1].mean(),
    "Two series that wander drift together or apart, and the test counts each day as new proof.",
    between=(0, 1), unit="%",
)  # fmt: skip
STEPS = [
    Step("Two lakes", paths, PAIR, summary=True),
    Step("Pair after pair", correlations, lesson.pile_up("Pairs"), HOW_MANY),
    Step("One against the other", scatter, PAIR, summary=True),
    Step("From one day to the next", partial(scatter, method="changes"), PAIR, summary=True),
    Step("Short series and long", false_alarms, DAYS, summary=True),
]
EXERCISES = [
    Exercise("If shocks slowly fade, does length matter?", rates, {"rho": 0.9, "n": "25,100,250"}),
    Exercise("Is it safe to use changes for series with no memory?", rates, {"rho": 0, "n": 100}),
]
