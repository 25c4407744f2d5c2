"""How do the best performers do the next time?

A score is fixed skill plus fresh luck, and everyone is tested twice. The top group is those above
the population's cut-off. They were both skilful and lucky, and only the skill comes back. Nothing
pulls anyone towards the average: the effect also runs backwards in time, and the spread stays put.
The pictures grade the scores as marks, with a mean of 50 and an SD of 15.
"""

import functools
import math
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER, REPS = lesson.Topic.REGRESSION_TO_THE_MEAN, 1, 500_000
NOTE = lesson.Note(
    "The best fell back because something happened to them: they relaxed, or success is a jinx.",
    "Nobody in this simulation relaxes, and nobody's skill changes. We chose these players because "
    "their mark was high, and so we chose the lucky along with the good. Luck is drawn afresh, so "
    "only the skill comes back. Ask who takes their places at the top, and then ask for other "
    "groups that are chosen by an extreme result: sacked coaches, accident black spots, patients.",
)
MEAN, SD, MARKS, MIDDLE, TRIES = 50, 15, (0, 100), 1 / 3, 10_000
TESTS, AVERAGES = ("First test", "Second test"), ("mark_first", "mark_second")


class Parameters(lesson.Parameters):
    n: int = option(500, "Players in each sample.", label="Players", low=5, high=1_000_000)
    skill_sd: float = option(1, "SD of skill, which never changes.", label="Skill", low=0, high=1e6)
    luck_sd: float = option(1, "SD of luck, fresh for each test.", label="Luck", low=0, high=1e6)
    top: float = option(0.1, "Share in the top group.", label="Top group", low=0.001, high=0.5)

    def check(self) -> None:
        if self.sd < 1e-6:
            raise simlab.SimlabError("Scores must vary. Raise --skill-sd or --luck-sd above 1e-6.")

    @property
    def sd(self) -> float:
        return math.hypot(self.skill_sd, self.luck_sd)

    def cut(self, share: float) -> float:
        """Return the score that this share of the population passes."""
        return abs(float(theory.Normal(0, self.sd).quantile(share)))

    def mark(self, score: Any) -> Any:
        return MEAN + SD * score / self.sd


View = lesson.View[Parameters, simlab.Results]


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    cut, middle = p.cut(p.top), p.cut((1 - MIDDLE) / 2)
    unbias = 1 / theory.mean_sd(p.n)  # a sample's SD is a little too small on average
    sds = {"skill_sd": p.skill_sd, "luck_sd": p.luck_sd}

    def whole_sample(rng: simlab.Generator) -> dict[Any, Any]:
        found = simlab.summarise_scores(rng, p.n, cut=cut, **sds)
        return {
            ("second on first", "slope"): found.slope,
            ("second on first", "r2"): found.r2,
            ("top group", "top_first"): found.top_first,
            ("top group", "top_second"): found.top_second,
            ("top group", "mark_first"): p.mark(found.top_first),
            ("top group", "mark_second"): p.mark(found.top_second),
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
        }

    known = exact(p).copy
    return simulate(whole_sample, theory=known) + simulate(one_player, theory=known)


def exact(p: Parameters) -> dict[tuple[str, str], float]:
    r, top = (p.skill_sd / p.sd) ** 2, p.sd * theory.tail_mean(p.top)
    return {
        ("second on first", "slope"): r,
        ("second on first", "r2"): theory.mean_r2(p.n, r),
        ("top group", "top_first"): top,
        ("top group", "top_second"): r * top,
        ("top group", "mark_first"): p.mark(top),
        ("top group", "mark_second"): p.mark(r * top),
        ("top group", "top_skill"): r * top,
        ("top group", "top_luck"): (1 - r) * top,
        ("bottom group", "bottom_first"): -top,
        ("bottom group", "bottom_second"): -r * top,
        ("everyone", "sd_first"): p.sd,
        ("everyone", "sd_second"): p.sd,
        ("top on the retest", "backward_second"): top,
        ("top on the retest", "backward_first"): r * top,
        ("middle third", "middle_distance_first"): p.sd * theory.middle_distance(MIDDLE, 1),
        ("middle third", "middle_distance_second"): p.sd * theory.middle_distance(MIDDLE, r),
    }


def averages(results: simlab.Results) -> list[float]:
    return [results.best("top group", name) for name in AVERAGES]


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    first, second = averages(results)
    moves = f"{100 * p.top:g}% average {first:.0f} marks on one test and {second:.0f} on the next"
    cause = "their skill lasts, and their luck does not" if p.skill_sd else "it was all luck"
    cause = cause if p.luck_sd else "with no luck there is no regression to the mean"
    return lesson.Message(
        f"The top {moves}: {cause}",
        f"Where everyone averages {MEAN}, the top {moves}: {cause}. The marks are as spread out "
        "as ever, and it works the same backwards in time.",
        [
            "mark_*: 50 + 15 × score / SD. The other scores are measured from the mean.",
            "top_skill, top_luck, backward_* and middle_* follow one player per replication.",
        ],
    )


def players(view: View, tests: int = 2) -> tuple[Any, Any, Any]:
    """Return one sample's skills and marks on each test, and who did best on the first."""
    p, rng, n = view.p, view.rng(), min(view.p.n, 2000)
    skill = rng.normal(n, sd=p.skill_sd)[0]
    marks = np.array([p.mark(skill + rng.normal(n, sd=p.luck_sd)[0]) for _ in range(tests)])
    return p.mark(skill), marks, marks[0] >= np.sort(marks[0])[-max(round(p.top * n), 1)]


def spread(axes: plot.Axes, view: View, test: int = 1) -> str:
    _, marks, best = players(view, test)
    now, group = marks[-1], f"the best {best.sum()}" + " on test 1" * (test > 1)
    plot.pile(axes, now, MARKS, np.where(best, plot.BLUE, plot.PALE), columns=64, newest=False)
    plot.key(axes, {f"{group}: average {now[best].mean():.0f}": plot.BLUE}, side="right")
    axes.set_xlabel(f"Mark on test {test}")
    if test == 1:
        axes.set_title(f"{len(now):,} players take a test, and average {now.mean():.0f}")
        return f"Each mark is part skill and part luck. In blue are {group}, whom we will follow."
    axes.set_title(f"Test {test}: the marks are as spread out as ever")
    return (
        f"The SD of all marks was {marks[0].std():.0f} on test 1, and is {now.std():.0f} on test "
        f"{test}. The first winners average {now[best].mean():.0f}, and slide no further."
    )


def again(axes: plot.Axes, view: View) -> str:
    return spread(axes, view, view.value)


def lines(axes: plot.Axes, view: View, tests: int = 2) -> str:
    _, marks, best = players(view)
    marks, (first, second) = marks[:tests, best], marks[:, best].mean(axis=1)
    axes.plot(marks[:, :250], "o-", color=plot.BLUE, alpha=0.25, linewidth=1, markersize=4)
    axes.plot([first, second][:tests], "o-", color=plot.INK, linewidth=3.5, markersize=10)
    plot.benchmark(axes, y=MEAN)
    plot.label(axes, "everyone's\naverage", -0.45, MEAN, plot.GREY, at=(3, -4))
    big: dict[str, Any] = {"size": 20, "weight": "bold"}
    plot.label(axes, f"{first:.0f}", 0, first, at=(-12, 0), **big)
    axes.set_xticks([0, 1], TESTS, color=plot.INK)
    axes.set(xlim=(-0.45, 1.3), ylim=(20, 105), ylabel="Mark")
    if tests == 1:
        plot.label(axes, "?", 1, first, size=34, weight="bold")
        axes.set_title(f"The best {best.sum()} take a second test")
        return "Nobody has learnt or forgotten anything, and the test is just as hard."
    plot.label(axes, f"{second:.0f}", 1, second, at=(12, 0), **big)
    fell = (marks[1] < marks[0]).sum()
    axes.set_title(f"{fell} of the best {best.sum()} do worse the second time")
    return f"Each line is one player. Their average goes from {first:.0f} to {second:.0f}."


@functools.lru_cache(maxsize=8)
def tries(p: Parameters, seed: int) -> Any:
    """Return the top group's average mark on each test, in every try of the film."""

    def top_group(rng: simlab.Generator) -> dict[str, Any]:
        sds = {"skill_sd": p.skill_sd, "luck_sd": p.luck_sd}
        found = simlab.summarise_scores(rng, min(p.n, 2000), cut=p.cut(p.top), **sds)
        return {"scores": simlab.Keep(np.column_stack([found.top_first, found.top_second]), TRIES)}

    return p.mark(simlab.simulate(top_group, reps=TRIES, seed=seed, audit=False).kept("scores"))


def many_groups(axes: plot.Axes, view: View) -> str:
    first, second = (exact(view.p)["top group", name] for name in AVERAGES)
    before, after = tries(view.p, view.seed)[: view.value].T
    plot.pile(axes, after, (min(50, second - 12), max(92, first + 9)))
    plot.benchmark(
        axes, x=first, words=f"test 1: about {first:.0f}", color=plot.GREY, linestyle="-"
    )
    axes.set_xlabel("The top group's average on the second test")
    fell, made = np.sum(after < before), np.isfinite(before).sum()
    axes.set_title(f"The best fall back in {fell:,} of {lesson.count(made, 'try', 'tries')}")
    return f"Each try has new players. In the long run the top group's second mark is {second:.0f}."


def parts(axes: plot.Axes, view: View) -> str:
    skill, marks, best = players(view)
    kept, luck = skill[best].mean() - MEAN, (marks - skill)[:, best].mean(axis=1)
    gain = [lesson.number(value, "+.0f") for value in (*luck, kept)]
    for x, chance in enumerate(luck):
        axes.bar(x, kept, 0.5, MEAN, color=plot.BLUE)
        axes.bar(x, chance, 0.5 if chance > 0 else 0.3, MEAN + kept, color=plot.ORANGE)
        low, high = MEAN + max(kept, 3) / 2, MEAN + max(kept, 3) + max(chance / 2, 1)
        plot.label(axes, f"skill {gain[2]}", x + 0.25, low, plot.BLUE, at=(6, 0), size=15)
        plot.label(axes, f"luck {gain[x]}", x + 0.25, high, plot.ORANGE, at=(6, 0), size=15)
    axes.set_xticks([0, 1], TESTS, color=plot.INK)
    axes.set(xlim=(-0.4, 1.7), ylim=(MEAN, max(80, marks[0, best].mean() + 3)))
    axes.set_ylabel(f"Average mark of the best {best.sum()}")
    axes.set_title("Skill stays, and luck goes" if view.p.luck_sd else "With no luck, nobody falls")
    if not view.p.luck_sd:
        return "Here a mark is all skill, so everyone gets the same one again."
    return (
        f"By choosing high marks we chose lucky players. Luck gave them {gain[0]} marks, and "
        f"{gain[1]} the next time. The more that luck counts, the further they fall."
    )


def batters(axes: plot.Axes, view: View) -> str:
    table, count = simlab.dataset("batters"), view.value  # from best to worst
    hits = 1000 * np.c_[table["first"], table["rest"]]
    groups = {plot.BLUE: range(count), plot.RED: range(-count, 0)}
    plot.room(axes, left=0.95, right=0.6)
    axes.plot(hits.T, color=plot.PALE, linewidth=1)
    for color, members in groups.items():
        axes.plot(hits[members].T, "o-", color=color, markersize=5, clip_on=False)
    axes.set_xticks([0, 1], ["First 45 at-bats", "Rest of 1970"], color=plot.INK)
    axes.set(xlim=(-0.03, 1.05), ylim=(140, 410), ylabel="Hits per 1,000 at-bats")
    axes.yaxis.set(ticks_position="right", label_position="right")
    axes.tick_params("y", length=0)
    axes.spines["left"].set_visible(False)
    names = [(table["name"][i], 0, hits[i, 0], color) for color in groups for i in groups[color]]
    plot.label_ends(axes, names, "left")
    axes.set_title("Real batters: the best fall, and the worst rise")
    (a, b), (c, d) = (hits[members].mean(axis=0) for members in groups.values())
    return (
        f"Of 18 baseball players (Efron and Morris, 1975), the best {count} went from {a:.0f} hits "
        f"per 1,000 to {b:.0f}, and the worst {count} from {c:.0f} to {d:.0f}."
    )


def lead_kept(*views: View) -> str:
    return " ".join(
        f"The top {100 * view.p.top:g}% go from {a:.0f} to {b:.0f}, and keep "
        f"{(b - MEAN) / (a - MEAN):.0%} of their lead."
        for view in views
        for a, b in [averages(view.found)]
    )


TOP = Control("top", {top: f"best {top:.0%}" for top in (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)})
RATIOS = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 4)
LUCK = Control("luck_sd", lambda p: {(p.skill_sd or 1) * k: f"{k:g} × skill" for k in RATIOS})
NEXT_TIME = Guess(
    "What will their average be on the second test?",
    lambda view: players(view)[1][1, players(view)[2]].mean(),
    "To be among the best, it helps to be good and to be lucky. Only the skill comes back.",
    between=(40, 100), unit="marks", axis="y", picture=lambda axes, view: lines(axes, view, 1),
)  # fmt: skip
ALL_AVERAGE = Guess(
    "The same players take ten tests. What happens to the spread of everyone's marks?",
    2,
    "Fresh luck carries others out to the extremes just as fast as the first winners come in.",
    choices=[
        "Everyone ends up near 50",
        "The marks close in a little",
        "The spread stays as it is",
    ],
    picture=spread,
)
TEST = Control("test", range(1, 11), play=True)
STEPS = [
    Step("The first test", spread, TOP, resample=True),
    Step("The second test", lines, TOP, NEXT_TIME, summary=True, resample=True),
    Step("Was it a fluke?", many_groups, lesson.pile_up("Tries", TRIES)),
    Step("Inside a mark", parts, LUCK, summary=True, resample=True),
    Step("Test after test", again, TEST, ALL_AVERAGE, summary=True),
    Step("A real season", batters, Control("best and worst", range(1, 6), start=3), summary=True),
]
EXERCISES = [
    Exercise("How do the best do next if luck has twice skill's SD?", lead_kept, {"luck_sd": 2}),
    Exercise(
        "Does the size of the top group change the pattern?", lead_kept, {"top": 0.5}, {"top": 0.01}
    ),
]
