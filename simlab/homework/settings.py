"""The stories that homework is set in.

Each has the same shape, a dose and a change from before to after, and each can hold any flaw. So
neither the story nor the columns hint at the diagnosis.
"""

from typing import NamedTuple


class Variable(NamedTuple):
    """A column, with the mean and SD of its values and the decimals to which it is recorded."""

    name: str
    meaning: str
    mean: float
    sd: float
    decimals: int


class Setting(NamedTuple):
    """A study whose author credits the `dose` with a change in the `measure`.

    Attributes:
        title: The heading of the question sheet.
        story: What was done, to {n} units.
        author: Who draws the conclusion.
        unit: What a row is, and the name of the column that numbers the rows.
        order: What the order of the rows is.
        measure: What is measured twice.
        measure_unit: Its unit.
        better: 1 if more of it is better, and -1 if less is.
        dose: The predictor, which is spread evenly.
        step: One more unit of the dose, in words.
        other: Something else that was recorded, which may matter.
    """

    title: str
    story: str
    author: str
    unit: str
    order: str
    measure: Variable
    measure_unit: str
    better: int
    dose: Variable
    step: str
    other: Variable

    @property
    def formula(self) -> str:
        return f"change ~ {self.dose.name}"

    @property
    def names(self) -> dict[str, str]:
        """The names of the columns that may explain the change, by their roles."""
        before = f"{self.measure.name}_before"
        return {"dose": self.dose.name, "other": self.other.name, "before": before}

    @property
    def columns(self) -> dict[str, str]:
        """Each column's name and meaning, in the file's order."""
        measure = f"{self.measure.meaning}, in {self.measure_unit}"
        return {
            self.unit: f"Numbered in {self.order}",
            self.dose.name: self.dose.meaning,
            self.other.name: self.other.meaning,
            self.names["before"]: f"{measure}, at the start",
            f"{self.measure.name}_after": "The same, at the end",
            "change": "After minus before",
        }


# Keys refer to these by name, so a name and its columns must stay as they are.
SETTINGS = {
    "reading": Setting(
        title="Does tutoring raise reading scores?",
        story="A school offered reading tutors for one term. It tested {n} pupils before and "
        "after, one at a time, and noted how much tutoring each had.",
        author="the head teacher",
        unit="pupil",
        order="the order of testing",
        measure=Variable("score", "Reading score", 480, 40, 0),
        measure_unit="points",
        better=1,
        dose=Variable("tutoring", "Hours with a tutor over the term", 11, 5.2, 1),
        step="hour of tutoring",
        other=Variable("home_reading", "Hours a week spent reading at home", 6, 1.2, 1),
    ),
    "pressure": Setting(
        title="Does walking lower blood pressure?",
        story="A clinic ran a walking group for six months. It measured {n} patients' blood "
        "pressure before and after, and logged how much each of them walked.",
        author="the clinic's director",
        unit="patient",
        order="the order of their appointments",
        measure=Variable("pressure", "Systolic blood pressure", 152, 12, 0),
        measure_unit="mmHg",
        better=-1,
        dose=Variable("walking", "Hours a week with the walking group", 3.3, 1.6, 1),
        step="weekly hour of walking",
        other=Variable("vegetables", "Portions of fruit and vegetables a day", 4, 0.8, 1),
    ),
    "wheat": Setting(
        title="Does compost raise the yield of wheat?",
        story="A farm spread compost on {n} plots that lie side by side along a valley. It weighed "
        "each plot's wheat in the year before and the year after.",
        author="the farm's manager",
        unit="plot",
        order="their order along the valley",
        measure=Variable("wheat", "Yield of wheat", 62, 8, 1),
        measure_unit="bushels an acre",
        better=1,
        dose=Variable("compost", "Tons of compost an acre", 5, 2.3, 1),
        step="ton of compost",
        other=Variable("irrigation", "Inches of water added in the second year", 6, 1.1, 1),
    ),
    "shops": Setting(
        title="Does local advertising raise sales?",
        story="A chain ran a local advertising campaign for each of {n} shops, one shop after "
        "another. It compared each shop's sales in the months before and after.",
        author="the head of marketing",
        unit="shop",
        order="the order of the campaigns",
        measure=Variable("sales", "Monthly sales", 84, 10, 1),
        measure_unit="thousand dollars",
        better=1,
        dose=Variable("advertising", "Thousands of dollars spent on the campaign", 2.8, 1.3, 2),
        step="thousand dollars of advertising",
        other=Variable("extra_hours", "Hours a week of late opening in the second month", 10, 2, 1),
    ),
    "homes": Setting(
        title="Does loft insulation save gas?",
        story="A housing trust added insulation to the lofts of {n} homes, one after another. It "
        "read each home's gas meter over a winter week before the work and another after it.",
        author="the trust's surveyor",
        unit="home",
        order="the order of the work",
        measure=Variable("gas", "Gas used", 74, 9, 1),
        measure_unit="kWh a day",
        better=-1,
        dose=Variable("insulation", "Inches of insulation added", 6, 2.3, 1),
        step="inch of insulation",
        other=Variable("sealing", "Feet of draught seal fitted at the same time", 80, 15, 0),
    ),
    "runners": Setting(
        title="Does more training make runners faster?",
        story="A running club timed {n} members over 5 km in spring and again in autumn, one "
        "after another. All of them kept a diary of their training in between.",
        author="the coach",
        unit="runner",
        order="the order of the time trials",
        measure=Variable("time", "Time for 5 km", 1620, 110, 0),
        measure_unit="seconds",
        better=-1,
        dose=Variable("training", "Kilometres run in a week", 23, 10, 1),
        step="weekly kilometre",
        other=Variable("sleep", "Hours of sleep a night", 7.2, 0.6, 1),
    ),
}
