"""One SFC64 stream in each lane, and the uniform and normal numbers that come from it."""

import math

from simlab.kernels.elementary import ONE, finish_log, sin_cos, start_log
from simlab.kernels.jit import Key, inline
from simlab.kernels.lanes import WIDTH, Pack, as_floats, as_words, lane_numbers, sqrt, where
from simlab.kernels.memory import short_list

State = tuple[Pack, Pack, Pack, Pack]


@inline
def _mix(word: Pack) -> Pack:
    """SplitMix64's finaliser: a bijection in which every input bit reaches every output bit."""
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB
    return word ^ (word >> 31)


@inline
def open_streams(key: Key, start: int, tile: int, column: int) -> State:
    """Return the streams of one tile of replications. No two (replication, column) share one."""
    a = _mix(lane_numbers() + (start + tile * WIDTH) + key[0])
    b = _mix(a + column + key[1])
    state = (a, b, _mix(b + key[2]), (a & 0) + 1)
    for _ in range(12):  # the same warm-up as NumPy's
        state = next_word(state)[0]
    return state


@inline
def next_word(state: State) -> tuple[State, Pack]:
    a, b, c, counter = state
    word = a + b + counter
    return (b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + word, counter + 1), word


@inline
def _one_to_two(word: Pack) -> Pack:
    return as_floats((word >> 12) | ONE)


@inline
def next_uniform(state: State) -> tuple[State, Pack]:
    """Return the midpoint of one of 2⁵² equal cells of (0, 1), which is never 0 or 1."""
    state, word = next_word(state)
    return state, _one_to_two(word) - (1 - 2.0**-53)


@inline
def next_polar(state: State, squares: Pack, turns: Pack, count: int) -> State:
    """Write so many standard normal points' squared radii, and their words for `direction`.

    Each step has a loop of its own, short enough for the processor to overlap its turns.
    """
    exponents, excesses, ratios = short_list(), short_list(), short_list()
    for i in range(count):
        state, uniform = next_uniform(state)
        exponents[i], excesses[i], ratios[i] = start_log(uniform)
        state, word = next_word(state)
        turns[i] = as_floats(word)
    for i in range(count):
        squares[i] = -2.0 * finish_log(exponents[i], excesses[i], ratios[i])
    return state


@inline
def direction(turn: Pack) -> tuple[Pack, Pack]:
    """Return a uniform point on the unit circle."""
    word = as_words(turn)
    sine, cosine = sin_cos(_one_to_two(word) * (math.pi / 2) - 0.75 * math.pi)
    # The two lowest bits, which the angle did not use, reflect its quadrant onto all four.
    cosine = as_floats(as_words(cosine) ^ (word << 63))
    swap = (word & 2) != 0
    return where(swap, sine, cosine), where(swap, cosine, sine)


@inline
def normals(square: Pack, turn: Pack) -> tuple[Pack, Pack]:
    """Return two independent standard normals, by Box and Muller's transform."""
    radius, (x, y) = sqrt(square), direction(turn)
    return radius * x, radius * y


@inline
def resume(flags: Pack, moved: State, held: State) -> State:
    """Advance only the flagged lanes, so that one's retries cost the others no numbers."""
    return (
        _pick(flags, moved[0], held[0]),
        _pick(flags, moved[1], held[1]),
        _pick(flags, moved[2], held[2]),
        _pick(flags, moved[3], held[3]),
    )


@inline
def _pick(flags: Pack, a: Pack, b: Pack) -> Pack:
    return as_words(where(flags, as_floats(a), as_floats(b)))
