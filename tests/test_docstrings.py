"""Every public name says how to call it, and every example in a docstring runs."""

import doctest
import enum
import inspect
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import simlab
from simlab import lesson, methods, plot, theory

ROOT = Path(__file__).parent.parent
PACKAGES = simlab, lesson, methods, plot, theory
PUBLIC = {name: getattr(package, name) for package in PACKAGES for name in package.__all__}
WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted(ROOT.glob("simlab/**/*.py"))
    if b">>> " in file.read_bytes()
]


def gaps(value):
    """Yield what a function's or class's docstring lacks. A base class's describes its fields."""
    if ">>> " not in (value.__doc__ or ""):
        yield "an example"
    words = " ".join(owner.__doc__ or "" for owner in getattr(value, "__mro__", [value]))
    if not (inspect.isclass(value) and issubclass(value, enum.Enum | Exception)):
        signature = inspect.signature(value)
        named = {*re.findall(r"\w+", words)}
        yield from (name for name in signature.parameters.keys() - named if name[0] != "_")
        if inspect.isfunction(value) and signature.return_annotation not in (None, "None"):
            yield from ["its result"] * ("Return" not in words)


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_public_names_have_their_parameters_result_and_an_example(package):
    values = {name: getattr(package, name) for name in package.__all__}
    found = {
        name: [*gaps(value)]
        for name, value in values.items()
        if callable(value) and value.__module__.startswith("simlab")
    }
    assert {name: lacking for name, lacking in found.items() if lacking} == {}


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstring_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module, packages = (
        import_module(name),
        {each.__name__.split(".")[-1]: each for each in PACKAGES},
    )
    scope = {"np": np} | packages | PUBLIC | vars(module)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(module, globs=scope):
        if any("axes" in line.source for line in example.examples):
            example.globs["axes"] = Figure().add_subplot()
        assert not runner.run(example).failed
