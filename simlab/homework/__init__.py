"""Homework in which each student has their own data, with one hidden flaw or none."""

from simlab.homework.assigning import assign
from simlab.homework.marking import mark

__all__ = ["assign", "mark"]
