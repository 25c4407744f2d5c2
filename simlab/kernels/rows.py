"""Passes over one large design at a time, in which the lanes hold its rows."""

from simlab.kernels.jit import Counts, In1, In2, In3, Out1, Out2, Out3, Scratch, inline, kernel
from simlab.kernels.lanes import WIDTH, Pack, count_tiles, fma, lane_index, lane_sum, where, widen
from simlab.kernels.memory import load, packs, store
from simlab.kernels.projection import AT_ONCE, products
from simlab.kernels.residuals import discount


@kernel
def centre_columns(out: Out3, centre: Out2, x: In3, anchors: Counts) -> None:
    """Copy x, (designs, n, k), to `out`, (n, p, designs).

    If that has room for the constant, each design is centred on its anchor row.
    """
    first = out.shape[1] - x.shape[2]
    for design in range(out.shape[2]):
        own = x[design % len(x)]
        centre[design] = 0.0
        for j in range(x.shape[2] * first):
            centre[design, j + 1] = own[anchors[design % len(anchors)], j]
        for tile in range(count_tiles(own)):
            if first:
                store(out, (tile, 0, design), widen(1.0))
            for j in range(first, out.shape[1]):
                store(out, (tile, j, design), load(own, (tile, j - first)) - centre[design, j])


@kernel
def apply_steps(q: Out3, steps: In3, room: Scratch) -> None:
    """Multiply each row of the columns `q`, (n, p, designs), by its design's triangular step.

    NumPy has no triangular product, and a general one needs twice the work and a second array.
    """
    row, p = packs(room)[0], q.shape[1]
    for design in range(q.shape[2]):
        for tile in range(count_tiles(q)):
            for m in range(p):
                row[m] = load(q, (tile, m, design))
            for j in range(0, p, AT_ONCE):
                found = products(steps[design], j, row, 0, j + AT_ONCE)
                for m in range(AT_ONCE):
                    store(q, (tile, min(j + m, p - 1), design), found[m])


@kernel
def square_influence(
    out: Out3, q: In3, loadings: In3, term: int, weights: In2, mean_leverage: In1, kind: int,
    room: Scratch,
) -> None:  # fmt: skip
    """Write what multiplies each squared residual in HC`kind`, (n, terms, designs).

    `loadings` are successive rows of each design's R⁻¹ from that term on, at unit length.
    """
    row, terms, p = packs(room)[0], out.shape[1], q.shape[1]
    for design in range(q.shape[2]):
        typical = widen(mean_leverage[design % len(mean_leverage)])
        for tile in range(count_tiles(q)):
            h, weight = widen(0.0), widen(1.0)
            if len(weights):
                weight = load(weights, (tile, design % weights.shape[1]))
            for m in range(p):
                row[m] = value = load(q, (tile, m, design))
                h += value * value
            factor = discount(weight, h * weight, typical, kind)
            for j in range(0, terms, AT_ONCE):
                found = products(loadings[design], j, row, term + j, p)
                for m in range(AT_ONCE):
                    square = found[m] * found[m] * weight
                    store(out, (tile, min(j + m, terms - 1), design), square * factor)


@inline
def _add_product(high: Pack, low: Pack, a: Pack, b: Pack) -> tuple[Pack, Pack]:
    """Add a·b to high + low, keeping both rounding errors (Ogita, Rump and Oishi's Dot2)."""
    product = fma(a, b, 0.0)  # a plain product might be fused with the sum below
    total = high + product
    part = total - high
    return total, low + (fma(a, b, -product) + ((high - (total - part)) + (product - part)))


@kernel
def exact_gradient(
    out: Out1,
    resid: Out1,
    y: In1,
    x: In2,
    weights: In1,
    shrink: float,
    coef: In1,
    centre: In1,
    room: Scratch,
) -> None:
    """Write one fit's residuals, and Σ weight·shrink·residual·(x - centre), in double-double."""
    highs, lows, row = packs(room)[0], packs(room)[1], packs(room)[2]
    first, zero, one = len(coef) - x.shape[1], widen(0.0), widen(1.0)
    for j in range(len(coef)):
        highs[j], lows[j] = zero, zero
    for tile in range(count_tiles(y)):
        high, low = load(y, (tile,)), zero
        for j in range(len(coef)):
            row[j] = load(x, (tile, j - first)) if j >= first else one
            high, low = _add_product(high, low, row[j], widen(-coef[j]))
        high, low = _add_product(high, zero, low, one)
        store(resid, (tile,), high)
        weight = load(weights, (tile,)) * shrink if len(weights) else widen(shrink)
        weight = where(lane_index() < len(y) - tile * WIDTH, weight, 0.0)
        high, low = fma(high, weight, 0.0), low * weight
        for j in range(len(coef)):
            highs[j], lows[j] = _add_product(highs[j], lows[j] + row[j] * low, row[j], high)
    for j in range(len(coef) - 1, -1, -1):
        shift = widen(-centre[j])
        highs[j], lows[j] = _add_product(highs[j], lows[j] + shift * lows[0], shift, highs[0])
        high, low = zero, widen(lane_sum(lows[j]))
        for lane in range(WIDTH):
            high, low = _add_product(high, low, widen(room[0, j, lane]), one)
        store(out[j : j + 1], (0,), high + low)
