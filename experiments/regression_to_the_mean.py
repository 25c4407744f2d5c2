"""Why do the best performers do worse the next time?

A score is fixed skill plus fresh luck, and everyone is tested twice. The top group is those above
the population's cut-off. They were both skilful and lucky, and only the skill comes back. Nothing
pulls anyone towards the average: the effect also runs backwards in time, and the spread stays put.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER, REPS = lesson.Topic.REGRESSION_TO_THE_MEAN, 1, 500_000
EXERCISES = (
    "Predict the top group's second score when luck has twice the SD of skill. Check with "
    "`--luck-sd 2`.",
    "Does a more select group keep a smaller share of its lead? Compare `--top 0.5` and "
    "`--top 0.01`.",
)
MIDDLE, NORMAL = 1 / 3, theory.Normal()
TOP_COLOR, BOTTOM_COLOR, MIDDLE_COLOR = plot.BLUE, plot.RED, plot.GREEN


class Parameters(lesson.Parameters):
    n: int = option(500, "Players in each sample.", low=5, high=1_000_000)
    skill_sd: float = option(1.0, "SD of skill, which never changes.", low=0, high=1_000_000)
    luck_sd: float = option(1.0, "SD of luck, drawn afresh for each test.", low=0, high=1_000_000)
    top: float = option(0.1, "Share of the population in the top group.", low=0.001, high=0.5)

    def check(self) -> None:
        if self.sd < 1e-6:
            raise simlab.SimlabError("Scores must vary. Raise --skill-sd or --luck-sd above 1e-6.")

    @property
    def sd(self) -> float:
        return math.hypot(self.skill_sd, self.luck_sd)

    @property
    def reliability(self) -> float:
        return (self.skill_sd / self.sd) ** 2

    @property
    def unit(self) -> float:
        """The power of 1,000 that the figure counts scores in, to keep its numbers short."""
        return 1.0 if 0.1 <= self.sd < 1000 else 1000.0 ** math.floor(math.log10(self.sd) / 3)

    def cut(self, share: float) -> float:
        """Return the score that this share of the population passes."""
        return abs(float(theory.Normal(0, self.sd).quantile(share)))


class Findings(NamedTuple):
    results: simlab.Results
    first: Any  # the first sample's scores
    second: Any
    best: dict[str, float]  # by measure; exact where no replication had anyone in the group


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    cut, middle = p.cut(p.top), p.cut((1 - MIDDLE) / 2)
    unbias = 1 / theory.mean_sd(p.n)  # a sample's SD is a little too small on average
    bins = -3.6 * p.sd, 3.6 * p.sd, 42
    sds = {"skill_sd": p.skill_sd, "luck_sd": p.luck_sd}

    def whole_sample(rng: simlab.Generator) -> dict[Any, Any]:
        found = simlab.summarise_scores(rng, p.n, cut=cut, **sds)
        return {
            ("second on first", "slope"): found.slope,
            ("second on first", "r2"): found.r2,
            ("top group", "top_first"): found.top_first,
            ("top group", "top_second"): found.top_second,
            ("bottom group", "bottom_first"): found.bottom_first,
            ("bottom group", "bottom_second"): found.bottom_second,
            ("everyone", "sd_first"): found.sd_first * unbias,
            ("everyone", "sd_second"): found.sd_second * unbias,
        }

    def one_player(rng: simlab.Generator) -> dict[Any, Any]:
        skill, first, second = simlab.skill_plus_luck(rng, None, **sds)
        groups = first > cut, second > cut, abs(first) < middle
        top, later_top, average = (np.where(inside, 1.0, np.nan) for inside in groups)
        return {
            ("top group", "top_skill"): top * skill,
            ("top group", "top_luck"): top * (first - skill),
            ("top on the retest", "backward_second"): later_top * second,
            ("top on the retest", "backward_first"): later_top * first,
            ("middle third", "middle_distance_first"): average * abs(first),
            ("middle third", "middle_distance_second"): average * abs(second),
            "all first": simlab.Histogram(first, *bins),
            "all second": simlab.Histogram(second, *bins),
            "middle second": simlab.Histogram(average * second, *bins),
        }

    results = simulate(whole_sample, theory=lambda: exact(p))
    results += simulate(one_player, theory=lambda: exact(p))
    best = {row["measure"]: results.best(row["method"], row["measure"]) for row in results.rows}
    parts = best["top_skill"] + best["top_luck"]  # from fewer players; scale them to add up
    best |= {name: best[name] * best["top_first"] / parts for name in ("top_skill", "top_luck")}
    _, first, second = simlab.skill_plus_luck(simlab.Generator(results.seed), min(p.n, 2000), **sds)
    return Findings(results, first[0], second[0], best)


def exact(p: Parameters) -> dict[tuple[str, str], float]:
    r, top = p.reliability, p.sd * tail_mean(p.top)
    return {
        ("second on first", "slope"): r,
        ("second on first", "r2"): theory.mean_r2(p.n, r),
        ("top group", "top_first"): top,
        ("top group", "top_second"): r * top,
        ("top group", "top_skill"): r * top,
        ("top group", "top_luck"): (1 - r) * top,
        ("bottom group", "bottom_first"): -top,
        ("bottom group", "bottom_second"): -r * top,
        ("everyone", "sd_first"): p.sd,
        ("everyone", "sd_second"): p.sd,
        ("top on the retest", "backward_second"): top,
        ("top on the retest", "backward_first"): r * top,
        ("middle third", "middle_distance_first"): p.sd * middle_distance(MIDDLE, 1),
        ("middle third", "middle_distance_second"): p.sd * middle_distance(MIDDLE, r),
    }


def tail_mean(share: float) -> float:
    """Return the mean of the highest `share` of a standard normal population."""
    return float(NORMAL.pdf(NORMAL.quantile(share))) / share


def middle_distance(share: float, r: float) -> float:
    """Return E|y| given that x is in its middle `share`, for standard normals of correlation r."""
    cut = float(NORMAL.quantile((1 + share) / 2))
    noise = math.sqrt(max(1 - r * r, 1e-300))
    # Integrate E[|y| | x] by parts; both terms are then normal probabilities.
    edge = r * NORMAL.pdf(cut) * math.erf(r * cut / noise / math.sqrt(2))
    return float(2 * (NORMAL.pdf(0) * math.erf(cut / noise / math.sqrt(2)) - edge) / share)


def explain(p: Parameters, found: Findings) -> lesson.Message:
    say, top = _spoken(p, found), f"top {100 * p.top:g}%"
    moves = f"{say['top_first']} on the first test and {say['top_second']} on the second"
    spread = f"the SD of all scores is {say['sd_first']} and then {say['sd_second']}"
    notes = ["top_skill, top_luck, backward_* and middle_* follow one player per replication."]
    if p.luck_sd == 0:
        return lesson.Message(
            f"With no luck there is no regression to the mean: the {top} average {moves}",
            f"Scores are pure skill, so the {top} average {moves}. Nobody moves, and {spread}.",
            notes,
        )
    cause = "their skill lasts, and their luck does not" if p.skill_sd else "it was all luck"
    return lesson.Message(
        f"The {top} average {moves}: {cause}",
        f"The {top} average {moves}, because {say['top_skill']} of their lead was skill and "
        f"{say['top_luck']} was luck; the bottom group goes from {say['bottom_first']} to "
        f"{say['bottom_second']}. It works backwards too: the {top} on the second test averaged "
        f"{say['backward_first']} on the first. Yet {spread}, because average performers "
        "spread outward.",
        notes,
    )


def _spoken(p: Parameters, found: Findings, unit: float = 1) -> dict[str, str]:
    """Write each finding to the third digit of the SD. Any more would be noise."""
    decimals = 2 - math.floor(math.log10(p.sd / unit))
    return {
        name: lesson.number(round(value / unit, decimals), max(decimals, 0))
        for name, value in found.best.items()
    }


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    error = lesson.largest_mcse(
        it for it in found.results.rows if it["method"] != "second on first"
    )
    key = f"Scores are measured from the population's mean. Dashed lines are exact theory. {error}"
    sample, parts, both_ways, spread = slide.panels("ABC;ABD", widths=(1.3, 0.7, 1.15), key=key)
    _draw_sample(sample, p, found)
    _draw_parts(parts, p, found)
    _draw_both_ways(both_ways, p, found)
    _draw_spread(spread, p, found)
    if p.unit != 1:
        for axis in sample.xaxis, sample.yaxis, parts.yaxis, both_ways.yaxis, spread.xaxis:
            axis.set_major_formatter(lambda score, _: lesson.number(score / p.unit, "g"))
            axis.set_label_text(f"{axis.get_label_text()} (× {lesson.number(p.unit, ',.7g')})")


def _draw_sample(axes: Axes, p: Parameters, found: Findings) -> None:
    first, second, cut = found.first, found.second, p.cut(p.top)
    colors = np.select([first > cut, first < -cut], [TOP_COLOR, BOTTOM_COLOR], plot.PALE)
    axes.scatter(first, second, s=20, c=colors, linewidths=0, alpha=0.85)
    edge = np.array([-3.8, 3.8]) * p.sd
    axes.plot(0.8 * edge, 0.8 * edge, color=plot.GREY, linewidth=1)
    axes.plot(0.8 * edge, 0.8 * p.reliability * edge, **plot.BENCHMARK)
    lines = "same score twice", f"expected: slope {p.reliability:.2f}"
    axes.legend(
        axes.lines, lines, loc="lower right", fontsize=13, borderaxespad=0.1, handlelength=1.6
    )
    for side, name, color in (1, "top", TOP_COLOR), (-1, "bottom", BOTTOM_COLOR):
        axes.axvspan(side * cut, side * edge[1], color=color, alpha=0.07, linewidth=0)
        plot.label(
            axes, f"{name}\n{100 * p.top:g}%", side * edge[1], edge[1], color, at=(-5 * side, -4)
        )
    axes.set(xlim=edge, ylim=edge, xlabel="First score", ylabel="Second score")
    axes.set_title(f"One sample of {len(first):,} players")


def _draw_parts(axes: Axes, p: Parameters, found: Findings) -> None:
    best, say = found.best, _spoken(p, found, p.unit)
    exact = [found.results.theory("top group", name) for name in ("top_first", "top_second")]
    blocks = [
        (0, 0, "top_skill", "skill", TOP_COLOR, "white"),
        (0, best["top_skill"], "top_luck", "luck", plot.ORANGE, plot.INK),
        (1, 0, "top_second", "skill", TOP_COLOR, "white"),
    ]
    for x, base, name, part, color, ink in blocks:
        axes.bar(x, best[name], 0.75, base, color=color)
        if best[name] > 0.12 * exact[0]:
            plot.label(axes, f"{part}\n{say[name]}", x, base + best[name] / 2, ink, size=15)
    for x, name in enumerate(["top_first", "top_second"]):
        axes.plot([x - 0.45, x + 0.45], [exact[x]] * 2, **plot.BENCHMARK, clip_on=False)
        plot.label(axes, say[name], x, max(best[name], exact[x]), at=(0, 5), size=15, weight="bold")
    axes.set_xticks([0, 1], ["First test", "Second"])
    axes.set(ylim=(0, 1.12 * max(exact[0], best["top_first"])), ylabel="Top group's average score")
    axes.set_title("They keep the skill" if p.skill_sd else "No skill to keep")


def _draw_both_ways(axes: Axes, p: Parameters, found: Findings) -> None:
    best, say = found.best, _spoken(p, found, p.unit)
    paths = [
        ("top", "top on first", TOP_COLOR, "o", 0),
        ("backward", "top on second", plot.PURPLE, "s", 1),
        ("bottom", "bottom on first", BOTTOM_COLOR, "v", 0),
    ]
    for group, name, color, marker, chosen in paths:
        ends = [f"{group}_first", f"{group}_second"]
        axes.plot([0, 1], [best[end] for end in ends], color=color, marker=marker)
        start = best[ends[chosen]]
        at = (-1 if chosen else 1, math.copysign(7, start))
        plot.label(axes, name, 1.55 * chosen - 0.27, start, color, at=at, size=12)
        if abs(best[ends[1 - chosen]] - start) > 0.35 * abs(start) or group == "bottom":
            for x, end in enumerate(ends):
                meets_the_top = group == "bottom" and x != chosen and p.reliability <= 0.2
                if not meets_the_top:
                    plot.label(axes, say[end], x, best[end], color, at=(16 * x - 8, 0), size=12)
    axes.axhline(0, color=plot.PALE, linewidth=1)
    reach = 1.5 * max(best["top_first"], best["backward_second"], -best["bottom_first"])
    room = 0.3 + 0.07 * max(0, len(say["bottom_first"]) - 5)  # for the numbers at the ends
    axes.set_xticks([0, 1], ["First test", "Second"])
    axes.set(xlim=(-room - 0.02, 1 + room), ylim=(-reach, reach), ylabel="Average score")
    axes.set_title("It runs both ways in time" if p.luck_sd else "Nobody moves")


def _draw_spread(axes: Axes, p: Parameters, found: Findings) -> None:
    say = _spoken(p, found, p.unit)
    first, second, middle = map(
        found.results.histogram, ["all first", "all second", "middle second"]
    )
    plot.density(axes, first)
    plot.density(axes, second, plot.INK, fill=False, linewidth=1.3)
    axes.stairs(middle.density * MIDDLE, middle.edges, color=MIDDLE_COLOR, fill=True, alpha=0.85)
    peak, edge = 0.4 / p.sd, 3.6 * p.sd
    began = np.array([-1, 1]) * p.cut((1 - MIDDLE) / 2)
    axes.plot(began, [1.12 * peak] * 2, color=MIDDLE_COLOR, marker="|", markeredgewidth=2)
    plot.label(
        axes, "middle third on the first test", 0, 1.12 * peak, MIDDLE_COLOR, at=(0, 4), size=12
    )
    plot.label(
        axes, f"first\nSD {say['sd_first']}", -edge, 0.82 * peak, plot.GREY, at=(1, 0), size=12
    )
    plot.label(axes, f"second\nSD {say['sd_second']}", edge, 0.82 * peak, at=(-1, 0), size=12)
    axes.annotate(
        "where\nit went", (0.35 * p.sd, 0.1 * peak), (edge, 0.27 * peak), color=MIDDLE_COLOR,
        size=12, ha="right", arrowprops={"arrowstyle": "-", "color": MIDDLE_COLOR},
    )  # fmt: skip
    axes.set(xlim=(-edge, edge), ylim=(0, 1.35 * peak), xlabel="Score")
    axes.set_title("The spread does not shrink")
