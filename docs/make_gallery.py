"""Write docs/gallery.md from the experiments' own declarations.

python docs/make_gallery.py
"""

import itertools
from pathlib import Path

from simlab.lesson.experiment import catalogue
from simlab.lesson.parameters import flag, limits
from simlab.report.digits import brief

PAGE = Path(__file__).with_name("gallery.md")


def options_for(settings):
    return f"`{' '.join(f'{flag(name)} {brief(value)}' for name, value in settings.items())}`"


def entry(experiment):
    name, question = experiment.name, experiment.question
    options = [
        f"| `{flag(option)}` | {'' if field.default is None else brief(field.default)} "
        f"| {str(limits(field)).removeprefix('from ')} | {field.description} |"
        for option, field in experiment.parameters.model_fields.items()
    ]
    exercises = (
        f"{number}. {task.question} {' and '.join(map(options_for, task.settings))}"
        for number, task in enumerate(experiment.exercises, 1)
    )
    return [
        f"### {name}",
        f"**{question}**",
        experiment.background,
        f"Steps: {' · '.join(step.title for step in experiment.steps)}",
        f"![{question}](../figures/{name}.png)",
        f"```sh\nsimlab run {name}\n```",
        "\n".join(["| Option | Default | Allowed | Meaning |", "|---|---|---|---|", *options]),
        "Exercises:",
        "\n".join(exercises),
    ]


def gallery():
    contents, body = [], []
    for topic, members in itertools.groupby(catalogue(), lambda each: each.topic):
        members = list(members)
        contents.append(f"- {topic}: " + ", ".join(f"[{it.name}](#{it.name})" for it in members))
        body += [f"## {topic}", *itertools.chain.from_iterable(map(entry, members))]
    notice = "<!-- Written by make_gallery.py. Edit the experiments, not this page. -->"
    return "\n\n".join(["# Gallery", notice, "\n".join(contents), *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(gallery(), encoding="utf-8")
