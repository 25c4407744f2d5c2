"""A Monte Carlo lab for linear regression.

Names are imported on first use, so that the command line starts without NumPy or Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

_HOMES = {
    "SimlabError": "checks",
    "dataset": "datasets",
    "Generator": "generate.generator",
    "summarise_scores": "generate.processes",
    "LinearModel": "generate.model",
    "heteroscedastic": "generate.model",
    "Design": "generate.design",
    "DISTRIBUTIONS": "generate.distributions",
    "Distribution": "generate.distributions",
    "Bernoulli": "generate.distributions.common",
    "ChiSquare": "generate.distributions.common",
    "Exponential": "generate.distributions.common",
    "Gaussian": "generate.distributions.common",
    "Lognormal": "generate.distributions.common",
    "StudentT": "generate.distributions.common",
    "Uniform": "generate.distributions.common",
    "Treatment": "generate.treatment",
    "ar1": "generate.processes",
    "lognormal_sum": "generate.processes",
    "random_walk": "generate.processes",
    "skill_plus_luck": "generate.processes",
    "Estimate": "regression.estimate",
    "FORMS": "regression.forms",
    "Fit": "regression.fit",
    "ols": "regression.fit",
    "two_stage_least_squares": "regression.instruments",
    "logit": "regression.logistic",
    "prais_winsten": "regression.prais_winsten",
    "Histogram": "engine.outputs",
    "Keep": "generate.keep",
    "Results": "engine.results",
    "each": "engine.adapter",
    "saved_results": "engine.saved",
    "simulate": "engine.simulation",
    "fit": "analysis.fitting",
    "retest": "analysis.retesting",
    "stress": "analysis.stressing",
    "run": "lesson.running",
    "run_study": "study.api",
    "Report": "report.report",
}
__all__ = [*_HOMES]

if TYPE_CHECKING:
    from simlab.analysis.fitting import fit as fit
    from simlab.analysis.retesting import retest as retest
    from simlab.analysis.stressing import stress as stress
    from simlab.checks import SimlabError as SimlabError
    from simlab.datasets import dataset as dataset
    from simlab.engine.adapter import each as each
    from simlab.engine.outputs import Histogram as Histogram
    from simlab.engine.results import Results as Results
    from simlab.engine.saved import saved_results as saved_results
    from simlab.engine.simulation import simulate as simulate
    from simlab.generate.design import Design as Design
    from simlab.generate.distributions import DISTRIBUTIONS as DISTRIBUTIONS
    from simlab.generate.distributions import Distribution as Distribution
    from simlab.generate.distributions.common import Bernoulli as Bernoulli
    from simlab.generate.distributions.common import ChiSquare as ChiSquare
    from simlab.generate.distributions.common import Exponential as Exponential
    from simlab.generate.distributions.common import Gaussian as Gaussian
    from simlab.generate.distributions.common import Lognormal as Lognormal
    from simlab.generate.distributions.common import StudentT as StudentT
    from simlab.generate.distributions.common import Uniform as Uniform
    from simlab.generate.generator import Generator as Generator
    from simlab.generate.keep import Keep as Keep
    from simlab.generate.model import LinearModel as LinearModel
    from simlab.generate.model import heteroscedastic as heteroscedastic
    from simlab.generate.processes import ar1 as ar1
    from simlab.generate.processes import lognormal_sum as lognormal_sum
    from simlab.generate.processes import random_walk as random_walk
    from simlab.generate.processes import skill_plus_luck as skill_plus_luck
    from simlab.generate.processes import summarise_scores as summarise_scores
    from simlab.generate.treatment import Treatment as Treatment
    from simlab.lesson.running import run as run
    from simlab.regression.estimate import Estimate as Estimate
    from simlab.regression.fit import Fit as Fit
    from simlab.regression.fit import ols as ols
    from simlab.regression.forms import FORMS as FORMS
    from simlab.regression.instruments import two_stage_least_squares as two_stage_least_squares
    from simlab.regression.logistic import logit as logit
    from simlab.regression.prais_winsten import prais_winsten as prais_winsten
    from simlab.report.report import Report as Report
    from simlab.study.api import run_study as run_study
else:

    def __getattr__(name: str) -> object:
        if name in ("lesson", "methods", "plot", "theory"):
            return import_module(f"simlab.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'simlab' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"simlab.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
