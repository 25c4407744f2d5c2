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
        cells, step = np.concatenate(steps), np.arange(len(steps)).repeat(list(map(len, steps)))
        addresses = cells.imag.astype(np.int64)
        if (addresses < 0).any() or (addresses % tape.batch).any():
            raise Untraceable("it reads rng.start, or values that it never set")

        code, variable = np.zeros(cells.shape, np.int64), addresses > 0
        code[:, 0], constant = cells.real[:, 0], ~variable[:, 1:]
        bits = cells.real[:, 1:][constant].view(np.int64)
        bits, code[:, 1:][constant] = np.unique(bits, return_inverse=True)
        self._constants = bits.view(float)

        used = np.concatenate([addresses[variable], self._words[self._pointers]])
        when = np.append(step.repeat(variable.sum(1)), [*tape.pointers.values()]).astype(np.int64)
        places, size = _share_memory(np.array(tape.blocks), used, when, WIDTH * len(bits))
        in_code, in_calls = np.split(places, [variable.sum()])
        code[variable], self._words[self._pointers] = in_code // WIDTH, 8 * in_calls
        self._packs, operation = size // WIDTH, np.array(operations)[step]
        self._runs, self._code = _for_each_tile(operation, code, variable, step, tape.batch)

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
    for event in np.argsort(np.append(born, np.maximum(born, dies)), kind="stable").tolist():
        dead, j = divmod(event, len(sizes))
        if dead:
            free[sizes[j]].append(places[j])
        elif free[sizes[j]]:
            places[j] = free[sizes[j]].pop()
        else:
            places[j], end = end, end + sizes[j]
    return addresses - blocks[block] + places[block], end


def _for_each_tile(
    operation: Numbers, code: Numbers, variable: NDArray[np.bool_], step: Numbers, batch: int
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Repeat each step for a batch's other tiles, and return the runs and code for `execute`."""
    emits = operation >= machine.EMIT
    code[emits, 3], variable[emits, 3] = 0, True
    is_first = np.arange(batch // WIDTH)[:, None] == 0
    tile, row = np.nonzero(is_first | (operation != machine.CALL))  # a kernel takes them all
    order = np.argsort(step[row], kind="stable")
    tile, row = tile[order], row[order]
    edges = np.flatnonzero(np.diff(operation[row], prepend=-1, append=-1))
    runs = np.column_stack([operation[row[edges[:-1]]], edges[:-1], edges[1:]])
    return runs.astype(np.uint32), (code[row] + variable[row] * tile[:, None]).astype(
        np.uint32, "C"
    )
