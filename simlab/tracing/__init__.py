"""Turn a function of random draws into a program that runs in the cache, without the GIL.

The function is called once, on `Traced` arrays that stand for a few replications. A `Tape` notes
its arithmetic and its calls of kernels, and a `Program` repeats those for any others. A traced
array has no numbers to give, so whatever would need them raises `Untraceable`.
"""

from simlab.tracing import arithmetic, reductions, shapes  # noqa: F401  (they fill `FUNCTIONS`)
