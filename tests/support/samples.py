"""Inputs that tests in several folders use."""

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{number}" for number in range(1, 6)]

# A user's own lesson, whose words try to be markup, mathematics and a spreadsheet formula
OWN = '''
"""Is it [bold]mine[/bold]?"""
import simlab
from simlab import lesson

class Parameters(lesson.Parameters):
    label: str = lesson.option("=1+1", "A label.")

def compute(p, simulate):
    print("chatter")
    return simulate(lambda rng: {p.label: rng.normal()})

def explain(p, results):
    return lesson.Message(r"$\\\\nonsense$ " + p.label, "[red]Done.")

def draw(p, results, slide):
    slide.panels("A")[0].set_title(p.label)
'''
