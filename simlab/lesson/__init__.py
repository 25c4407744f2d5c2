"""What an experiment is, and what its file builds on."""

from simlab.lesson.coverage import CoverageRace
from simlab.lesson.experiment import Message, Simulate, Topic
from simlab.lesson.methods import STANDARD_ERRORS, describe_method, plain_name
from simlab.lesson.parameters import Parameters, option
from simlab.lesson.steps import Control, Drag, Exercise, Guess, Note, Step, View, pile_up
from simlab.lesson.words import largest_mcse
from simlab.report.digits import count, number, percent

__all__ = [
    "STANDARD_ERRORS",
    "Control",
    "CoverageRace",
    "Drag",
    "Exercise",
    "Guess",
    "Message",
    "Note",
    "Parameters",
    "Simulate",
    "Step",
    "Topic",
    "View",
    "count",
    "describe_method",
    "largest_mcse",
    "number",
    "option",
    "percent",
    "pile_up",
    "plain_name",
]
