"""Turn a function of random draws into a program that runs in the cache, without the GIL.

The function is called once, on `Traced` arrays that stand for one tile of replications. A `Tape`
notes its arithmetic and its calls of kernels, and the `Program` repeats them for tile after tile.
A traced array has no numbers to give, so whatever would need them raises `Untraceable`.
"""
