"""Time `ols`, the generators and `simulate` over many shapes, each beside its NumPy peer.

python benchmarks/shapes.py [layouts|grid|random|single|errors|draws|simulate ...]

`random` runs only 100 shapes, drawn afresh, and says on how many NumPy is faster.
A ratio is NumPy's time over simlab's. It is in brackets where NumPy takes under 100 µs.
"""

import itertools
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from peers import THREADS

import simlab
from simlab.kernels.memory import keep_freed_memory

RNG = np.random.default_rng(0)
METHODS = "classical", "HC0", "HC1", "HC2", "HC3", "HC4", "HC2-BM", "NW", "EWC", "cluster"
LAYOUTS = {
    "C": lambda a: a,
    "Fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=0)[::2],
    "float32": lambda a: a.astype(np.float32),
    "integer": lambda a: (1000 * a).astype(np.int64),
}


def race(ours, theirs):
    """Return each side's best seconds for a call.

    A turn outlasts the time for which BLAS's threads spin after the other side's last call.
    """
    best = [np.inf, np.inf]
    for _ in range(2):
        for side, run in enumerate((ours, theirs)):
            deadline, calls = time.perf_counter() + 0.2, 0
            while calls < 2 or time.perf_counter() < deadline:
                start = time.perf_counter()
                run()
                best[side], calls = min(best[side], time.perf_counter() - start), calls + 1
    return best


def ratio(ours, theirs):
    return f"({theirs / ours:.1f})" if theirs < 1e-4 else f"{theirs / ours:.1f}"


def show(label, times):
    print(f"| {label} | {1e3 * times[0]:,.2f} | {1e3 * times[1]:,.2f} | {ratio(*times)} |")


def compare(label, ours, theirs):
    show(label, race(ours, theirs))


def numpy_fit(y, x, method="HC3", lags=4):
    """Normal equations on a batch of designs or one shared design. Return every standard error."""
    x = np.concatenate([np.ones((*x.shape[:-1], 1)), x], -1)
    (n, p), flipped = x.shape[-2:], np.swapaxes(x, -1, -2)
    inverse = np.linalg.inv(flipped @ x)
    pull = inverse @ flipped
    shared = x.ndim == 2
    resid = y - ((y @ pull.T) @ flipped if shared else (x @ (pull @ y[..., None]))[..., 0])
    if method == "classical":
        return np.sqrt(
            np.einsum("...i,...i", resid, resid)[..., None]
            / (n - p)
            * np.diagonal(inverse, 0, -1, -2)
        )
    if method.startswith("HC"):
        squares = resid * resid
        if method == "HC1":
            squares *= n / (n - p)
        elif method != "HC0":
            h = np.einsum("...ji,...ji->...i", pull, flipped)
            squares /= (1 - h) ** (
                np.minimum(4, n * h / p) if method == "HC4" else int(method[2]) - 1
            )
        return np.sqrt(
            squares @ (pull * pull).T if shared else ((pull * pull) @ squares[..., None])[..., 0]
        )
    scores = pull * resid[..., None, :]
    if method == "NW":
        weights = [1, *(2 * (1 - j / (lags + 1)) for j in range(1, lags + 1))]
        return np.sqrt(
            sum(
                w * np.einsum("...i,...i", scores[..., j:], scores[..., : n - j])
                for j, w in enumerate(weights)
            )
        )
    if method == "EWC":
        waves = np.cos(
            np.pi * np.outer(np.arange(n) + 0.5, np.arange(1, int(0.4 * n ** (2 / 3)) + 1)) / n
        )
        return np.sqrt(2 * np.mean((scores @ waves) ** 2, -1))
    totals = np.add.reduceat(scores, np.arange(0, n, 5), -1)
    groups = totals.shape[-1]
    return np.sqrt((totals**2).sum(-1) * groups / (groups - 1) * (n - 1) / (n - p))


def race_fits(batch, n, k, shared=False, method="HC3", layout="C"):
    shapes = (batch, n), (n, k) if shared else (batch, n, k)
    y, x = (LAYOUTS[layout](RNG.normal(size=shape)) for shape in shapes)
    options = {"NW": {"lags": 4}, "cluster": {"groups": np.arange(n) // 5}}.get(method, {})

    def ours():
        return simlab.ols(y, x).se(method, **options)

    def theirs():
        return numpy_fit(y, x, method)

    np.testing.assert_allclose(np.median(ours() / theirs()), 1, rtol=1e-6)
    return race(ours, theirs)


def layouts():
    for layout in LAYOUTS:
        show(f"20,000 × 100 × 3, {layout}", race_fits(20_000, 100, 3, layout=layout))


def grid():
    """Cross rows with regressors, in batches of about as many cells as each heading says."""
    widths = 1, 4, 15, 45, 100
    for shared, cells in itertools.product((False, True), (200_000, 5_000_000)):
        print(f"\n| {'One design' if shared else 'Redrawn'}, {cells:,} |", end="")
        print(*(f" k = {k} |" for k in widths), "\n|--:" + "|--:" * len(widths) + "|", sep="")
        for n in 5, 40, 300, 2500, 30_000, 1_000_000:
            found = [
                ratio(*race_fits(max(2, cells // (n if shared else n * k)), n, k, shared))
                if n > k + 2 and n * k <= 5_000_000
                else ""
                for k in widths
            ]
            print(f"| n = {n:,} |", " | ".join(found), "|")
    print()


def at_random(count=100):
    """Draw shapes, layouts and methods afresh, so that none can have been tuned for."""
    choose, found = np.random.default_rng(), []
    while len(found) < count:
        batch, n, k = (int(np.exp(choose.uniform(0, np.log(top)))) for top in (1e5, 1e6, 101))
        shared, layout = bool(choose.integers(2)), choose.choice(list(LAYOUTS))
        method = choose.choice(METHODS)
        # NumPy's table of cosines, and its scores, must fit in memory.
        if n < k + 10 or batch * n * k > 10**7 or (method == "EWC" and n > 30_000):
            continue
        times = race_fits(batch, n, k, shared, method, layout)
        if times[1] >= 1e-4:
            found.append(
                (f"{batch:,} × {n:,} × {k}{', one design' * shared}, {method}, {layout}", times)
            )
    found.sort(key=lambda entry: entry[1][1] / entry[1][0])
    for label, times in found[:8]:
        show(f"among the worst: {label}", times)
    show(f"the median: {found[count // 2][0]}", found[count // 2][1])
    print(f"\nNumPy is faster on {sum(ours > theirs for _, (ours, theirs) in found)} of {count}.\n")


def single():
    for n, k in (3000, 5), (400, 60), (20_000, 2), (1_000_000, 1), (1_000_000, 10), (50_000, 100):
        y, x = RNG.normal(size=n), RNG.normal(size=(n, k))
        compare(
            f"one fit of {n:,} × {k}, against lstsq",
            lambda y=y, x=x: simlab.ols(y, x).coef,
            lambda y=y, x=x: np.linalg.lstsq(np.column_stack([np.ones(len(y)), x]), y),
        )


def errors():
    for method, shared in itertools.product(METHODS, (False, True)):
        show(
            f"7,000 × 120 × 2, {method}{', one design' * shared}",
            race_fits(7000, 120, 2, shared, method),
        )


def draws():
    theirs, size = np.random.Generator(np.random.SFC64(0)), (1000, 300)
    for name, options, peer in [
        ("normal", {}, lambda: theirs.standard_normal(size)),
        ("uniform", {}, lambda: theirs.random(size)),
        ("lognormal", {}, lambda: np.exp(theirs.standard_normal(size))),
        ("exponential", {}, lambda: theirs.standard_exponential(size)),
        ("student_t", {"df": 5}, lambda: theirs.standard_t(5, size)),
        ("chi_square", {"df": 3}, lambda: theirs.chisquare(3, size)),
        ("bernoulli", {"p": 0.3}, lambda: 1.0 * (theirs.random(size) < 0.3)),
    ]:
        draw = getattr(simlab.Generator(1, size[0]), name)
        compare(
            f"300,000 draws, {name}",
            lambda draw=draw, options=options: draw(size[1], **options),
            peer,
        )


def simulations():
    for n, k, reps, fixed in [
        (5, 1, 1_000_000, False),
        (50, 2, 1, False),
        (70, 3, 100_000, False),
        (70, 3, 100_000, True),
        (400, 20, 3000, False),
        (600, 100, 200, False),
        (20_000, 2, 500, False),
        (1_000_000, 1, 16, False),
    ]:
        design = RNG.normal(size=(n, k))

        def trial(rng, n=n, k=k, design=design if fixed else None):
            x = rng.normal((n, k)) if design is None else design
            return {"HC3": simlab.ols(rng.student_t(n, df=5), x).estimate(1, 0, "HC3")}

        def part(seed, n=n, k=k, reps=reps, design=design if fixed else None):
            rng, mine = np.random.Generator(np.random.SFC64(seed)), len(range(seed, reps, THREADS))
            batch = max(1, 100_000 // (n * k))
            for start in range(0, mine, batch):
                size = min(batch, mine - start), n
                numpy_fit(
                    rng.standard_t(5, size),
                    rng.standard_normal((*size, k)) if design is None else design,
                )

        with ThreadPoolExecutor(THREADS) as pool:
            compare(
                f"simulate {reps:,} × {n:,} × {k}{', one design' * fixed}",
                lambda trial=trial, reps=reps: simlab.simulate(
                    trial, reps=reps, seed=1, progress=False
                ),
                lambda part=part: list(pool.map(part, range(THREADS))),
            )


PARTS = {
    "layouts": layouts,
    "grid": grid,
    "random": at_random,
    "single": single,
    "errors": errors,
    "draws": draws,
    "simulate": simulations,
}

if __name__ == "__main__":
    keep_freed_memory()  # or NumPy would lose by refaulting its temporaries
    print("| Task | simlab, ms | NumPy, ms | Ratio |\n|---|--:|--:|--:|")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
