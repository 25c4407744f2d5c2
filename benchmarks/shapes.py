"""Time `ols`, the generators and `simulate` over many shapes, each beside its NumPy peer.

python benchmarks/shapes.py [ols|single|errors|draws|simulate ...]
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from peers import THREADS

import simlab

RNG = np.random.default_rng(0)
LAYOUTS = {
    "C": lambda a: a,
    "Fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=0)[::2],
    "float32": lambda a: a.astype(np.float32),
    "integer": lambda a: (1000 * a).astype(np.int64),
}


def compare(label, ours, theirs):
    """Print the best of several turns each."""
    best, deadline, turns = [np.inf, np.inf], time.perf_counter() + 0.4, 0
    while turns < 3 or time.perf_counter() < deadline:
        for side, run in enumerate((ours, theirs)):
            start = time.perf_counter()
            run()
            best[side] = min(best[side], time.perf_counter() - start)
        turns += 1
    print(
        f"| {label} | {1e3 * best[0]:,.2f} | {1e3 * best[1]:,.2f} | {best[1] / best[0]:.1f}× |",
        flush=True,
    )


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
        if method > "HC1":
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
    return np.sqrt((totals**2).sum(-1) * n / (n - 5) * (n - 1) / (n - p))


def race_fits(label, y, x, method="HC3", **options):
    def ours():
        return simlab.ols(y, x).se(method, **options)

    if method != "HC1":
        np.testing.assert_allclose(np.median(ours() / numpy_fit(y, x, method)), 1, rtol=1e-6)
    compare(label, ours, lambda: numpy_fit(y, x, method))


def batches():
    y, x = RNG.normal(size=(20_000, 100)), RNG.normal(size=(20_000, 100, 3))
    for name, lay_out in LAYOUTS.items():
        race_fits(f"20,000 × 100 × 3, {name}", lay_out(y), lay_out(x))
    for batch, n, k in [
        (100_000, 5, 1),
        (30, 50, 2),
        (5000, 300, 1),
        (2000, 200, 10),
        (300, 500, 30),
        (40, 1000, 100),
        (50, 30_000, 3),
        (3, 1_000_000, 2),
    ]:
        y, x = RNG.normal(size=(batch, n)), RNG.normal(size=(batch, n, k))
        race_fits(f"{batch:,} × {n:,} × {k}", y, x)
        race_fits(f"{batch:,} × {n:,} × {k}, one design", y, x[0])


def single():
    for n, k in (3000, 5), (1_000_000, 1), (1_000_000, 10), (50_000, 100):
        y, x = RNG.normal(size=n), RNG.normal(size=(n, k))
        compare(
            f"one fit of {n:,} × {k}, against lstsq",
            lambda y=y, x=x: simlab.ols(y, x).coef,
            lambda y=y, x=x: np.linalg.lstsq(np.column_stack([np.ones(len(y)), x]), y),
        )


def errors():
    y, x = RNG.normal(size=(7000, 120)), RNG.normal(size=(7000, 120, 2))
    options = {"NW": {"lags": 4}, "cluster": {"groups": np.arange(120) // 5}}
    for method in "classical", "HC0", "HC2", "HC4", "NW", "EWC", "cluster":
        race_fits(f"7,000 × 120 × 2, {method}", y, x, method, **options.get(method, {}))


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
    "ols": batches,
    "single": single,
    "errors": errors,
    "draws": draws,
    "simulate": simulations,
}

if __name__ == "__main__":
    print("| Task | simlab, ms | NumPy, ms | Ratio |\n|---|--:|--:|--:|")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
