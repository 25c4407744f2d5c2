"""Lay a tape out in as little memory as it needs, and run it."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from simlab.kernels import machine
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.kernels.memory import empty, scratch
from simlab.tracing.tape import Tape, Untraceable

Numbers = NDArray[np.int64]


class Program:
    """A finished tape, which any number of threads may run at once.

    Its memory holds the constants, and then the variables.
    """

    def __init__(self, tape: Tape) -> None:
        self._batch, self._columns, self._owners = tape.batch, tape.columns, tape.owners
        self._words, self._starts = np.array(tape.words, np.int64), np.array(tape.starts, np.int64)
        self._pointers = list(tape.pointers)
        operations, steps = zip(*tape.steps, strict=True)
        rows, step = np.concatenate(steps), np.arange(len(steps)).repeat(list(map(len, steps)))
        addresses, operation = rows.imag.astype(np.int64), np.array(operations)[step]
        if (addresses < 0).any() or (addresses % tape.batch).any():
            raise Untraceable("it reads rng.start, or values that it never set")

        code, variable = np.zeros(rows.shape, np.uint32), addresses > 0
        code[:, 0], constant = rows.real[:, 0], ~variable[:, 1:]
        bits = rows.real[:, 1:][constant].view(np.int64)
        bits, code[:, 1:][constant] = np.unique(bits, return_inverse=True)
        self._constants = bits.view(float)

        used = np.concatenate([addresses[variable], self._words[self._pointers]])
        when = np.append(step.repeat(variable.sum(1)), [*tape.pointers.values()]).astype(np.int64)
        places, size = _share_memory(np.array(tape.blocks), used, when, WIDTH * len(bits))
        in_code, in_calls = np.split(places, [variable.sum()])
        code[variable], self._words[self._pointers] = in_code // WIDTH, 8 * in_calls
        self._packs = size // WIDTH

        # Each step is repeated for the batch's other tiles. A kernel goes through them by itself.
        emits = operation >= machine.EMIT
        code[emits, 3], variable[emits, 3] = 0, True
        tile, row = np.nonzero(
            (operation != machine.CALL) | (np.arange(tape.batch // WIDTH)[:, None] == 0)
        )
        order = np.argsort(step[row], kind="stable")
        tile, row = tile[order], row[order]
        self._code = np.array(code[row] + variable[row] * tile[:, None], np.uint32, order="C")
        edges = np.flatnonzero(np.diff(operation[row], prepend=-1, append=-1))
        self._runs = np.column_stack([operation[row[edges[:-1]]], edges[:-1], edges[1:]]).astype(
            np.uint32
        )

    def run(self, start: int, batch: int) -> tuple[Array, NDArray[np.bool_]] | None:
        """Return the emitted values and flags of those replications, or None if a guard failed."""
        memory, words = scratch(1, self._packs), self._words.copy()
        memory[0, : len(self._constants)] = self._constants[:, None]
        words[self._pointers] += memory.ctypes.data
        whole = batch + -batch % self._batch
        values = empty(whole, self._columns[machine.EMIT])
        flags = np.empty((self._columns[machine.EMIT_FLAG], whole), bool)
        program = self._batch, self._runs, self._code, memory, words, self._starts
        done = machine.execute(values, flags, start, *program)
        return (values[:batch], flags.T[:batch]) if done else None


def _share_memory(
    blocks: Numbers, addresses: Numbers, steps: Numbers, first: int
) -> tuple[Numbers, int]:
    """Move the addresses that these steps use, so that a block takes the place of a dead one.

    Returns:
        The new addresses, which begin at `first`, and where they end.
    """
    block, sizes = blocks.searchsorted(addresses, "right") - 1, np.diff(blocks).tolist()
    born, dies = np.full(len(sizes), steps.max()), np.zeros(len(sizes), int)
    np.minimum.at(born, block, steps)
    np.maximum.at(dies, block, steps)
    places, free, end = np.zeros(len(sizes), np.int64), defaultdict(list), first
    # A step's results are placed before its operands are let go.
    for event in np.argsort(np.append(born, dies), kind="stable").tolist():
        dead, j = divmod(event, len(sizes))
        if dead:
            free[sizes[j]].append(places[j])
        elif free[sizes[j]]:
            places[j] = free[sizes[j]].pop()
        else:
            places[j], end = end, end + sizes[j]
    return addresses - blocks[block] + places[block], end
