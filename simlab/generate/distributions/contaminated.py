"""The usual model of outliers."""

import math
from dataclasses import dataclass

from simlab.checks import between
from simlab.generate.distributions.base import Distribution
from simlab.generate.generator import Generator, Size
from simlab.kernels.jit import Array


@dataclass(frozen=True)
class Contaminated(Distribution):
    """Standard normals, of which a random `share` are `spread` times as wide (Tukey 1960)."""

    name = "contaminated"
    share: float = 0.1
    spread: float = 3.0

    @property
    def own_moments(self) -> tuple[float, float]:
        share, spread = between("share", self.share, 0, 1), between("spread", self.spread, 0, 1e9)
        return 0.0, math.sqrt(1 - share + share * spread**2)

    def draw(self, rng: Generator, size: Size) -> Array:
        return rng.normal(size, sd=1 + (self.spread - 1) * rng.bernoulli(size, p=self.share))
