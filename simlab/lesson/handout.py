"""Results as one HTML file that needs nothing else."""

import itertools
from collections.abc import Sequence

from markupsafe import Markup

from simlab.lesson.running import LessonReport
from simlab.report import html
from simlab.report.html import tag


def of_experiments(outcomes: Sequence[LessonReport]) -> str:
    articles = [_article(number, outcome) for number, outcome in enumerate(outcomes, 1)]
    if len(outcomes) == 1:
        return html.page(outcomes[0].experiment.question, *articles)
    title = "Linear regression by simulation"
    return html.page(title, tag("h1", title), _contents(outcomes), *articles)


def _contents(outcomes: Sequence[LessonReport]) -> Markup:
    parts, start = [], 1
    for topic, group in itertools.groupby(outcomes, lambda it: it.experiment.topic):
        links = [
            tag("li", tag("a", it.experiment.question, href=f"#{number}"))
            for number, it in enumerate(group, start)
        ]
        parts += [tag("p", topic, class_="topic"), tag("ol", *links, start=str(start))]
        start += len(links)
    return tag("nav", *parts)


def _article(number: int, outcome: LessonReport) -> Markup:
    experiment = outcome.experiment
    exercises = [html.prose(task.question, "li") for task in experiment.exercises]
    return tag(
        "article",
        tag("p", experiment.topic, class_="topic"),
        tag("h2", f"{number}. {experiment.question}"),
        html.prose(experiment.background),
        html.picture(outcome.figure(), outcome.title),
        tag("p", outcome.message.takeaway, class_="takeaway"),
        *([tag("h3", "Exercises"), tag("ol", *exercises)] if exercises else []),
        tag("h3", "Repeat it"),
        tag("pre", outcome.command),
        html.section(outcome.table._replace(heading="The numbers")),
        id=str(number),
    )
