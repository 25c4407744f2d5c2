"""Slides, laid out once and written as PDF or PowerPoint."""
