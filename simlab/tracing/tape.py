"""Note the steps of a computation on one small batch of replications.

An array is known by its cells, a complex number for each of its values. A constant has no imaginary
part; a variable's is its address. So NumPy itself indexes, reshapes and joins such arrays, and
none of that leaves anything to do at run time. No variable is ever overwritten.
"""

import bisect
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.kernels import machine
from simlab.kernels.jit import Out1, Out2, Out3, Scratch, Tiles, kernel
from simlab.kernels.lanes import WIDTH

Cells = NDArray[np.complex128]

UNSET, START = -1j, -2j  # the cells of an empty array, and of the batch's first replication


class Untraceable(BaseException):
    """Says what a tape cannot hold. It passes through a trial's own `except Exception`."""


class Tape:
    """The steps so far, and the blocks of variables that they made.

    Args:
        batch: The replications, a whole number of tiles.
        budget: The most instructions that are worth noting. NumPy is as fast for more.

    Attributes:
        steps: Each is an operation and its instructions, as `machine` reads them.
        blocks: Where each starts, and then where the next will.
        words: For each call, the kernel's `machine.entry` and its arguments.
        pointers: The places of the words that are addresses on the tape, and the step of each.
        starts: The places of the words that stand for the first replication.
        owners: What holds the code and the arrays that other words point to.
        columns: How many values and flags are emitted.
    """

    def __init__(self, batch: int, budget: int) -> None:
        self.batch, self._budget = batch, budget
        self.steps: list[tuple[int, Cells]] = []
        self.blocks = [batch]
        self.words: list[int] = []
        self.pointers: dict[int, int] = {}
        self.starts: list[int] = []
        self.owners: list[Any] = []
        self.columns = {machine.EMIT: 0, machine.EMIT_FLAG: 0}
        self._emitted: dict[tuple[int, bytes], slice] = {}
        self._rooms: dict[int, tuple[NDArray[Any], int]] = {}

    def apply(self, operation: int, *operands: Cells | float) -> Cells:
        """Note an operation on each value of some arrays that broadcast, and return the result."""
        axis, first = self._first_replication(*operands)
        out = self._allocate(first.shape[:-1])
        self._note(operation, out[0], first)
        return np.moveaxis(out, 0, axis) if axis else out

    def sum_products(self, a: Cells, b: Cells, lengths: NDArray[np.intp]) -> Cells:
        """Return the sums of a·b over runs of these lengths, along the last axis."""
        axis, first = self._first_replication(a, b, spared=1)
        out = self._allocate((*first.shape[:-2], len(lengths)))
        places = np.zeros(first.shape[:-1], complex)
        places[..., lengths.cumsum() - 1] = out[0]
        self._note(machine.SUM, places, first, order="C")
        return np.moveaxis(out, 0, axis)

    def scan(self, operation: int, operand: Cells, initial: float) -> Cells:
        """Return the running sums, maxima or minima along the last axis."""
        axis, first = self._first_replication(operand, spared=1)
        out = self._allocate(first.shape[:-1])
        before = np.insert(out[0, ..., :-1], 0, initial, axis=-1)
        factor = np.ones_like(before) if operation == machine.MULTIPLY_ADD else before
        self._note(operation, out[0], np.stack([first[..., 0], factor, before], -1))
        return np.moveaxis(out, 0, axis)

    def guard(self, flags: Cells) -> None:
        """Have a run give up if any of these is ever true."""
        self._note(machine.GUARD, 0, self._first_replication(flags)[1])

    def emit(self, operation: int, cells: Cells) -> slice:
        """Have each replication's cells written out, and return the columns that they go to."""
        if (key := (operation, cells.tobytes())) not in self._emitted:
            first = self._first_replication(cells.reshape(self.batch, -1, order="F"), spared=1)[1]
            columns = range(self.columns[operation], self.columns[operation] + len(first))
            self._note(operation, columns, first)
            self.columns[operation] = columns.stop
            self._emitted[key] = slice(columns.start, columns.stop)
        return self._emitted[key]

    def call(self, function: kernel[Any, Any], arguments: list[Any]) -> None:
        """Note a kernel's call, and give its outputs new variables. Traced arguments are cells."""
        head, pointers = len(self.words), []
        address, owner = machine.entry(function)
        self.words.append(address)
        self.owners.append(owner)
        given = [value.copy("K") if _is_cells(value) else value for value in arguments]
        for hint, argument, value in zip(function.hints, arguments, given, strict=True):
            written = any(hint is kind for kind in (Out1, Out2, Out3))
            if hint is float:
                self.words.append(int(np.float64(_known(value)).view(np.int64)))
            elif hint is int and _is_cells(value) and value.item() == START:
                self.starts.append(len(self.words))
                self.words.append(0)
            elif hint in (int, bool):
                self.words.append(int(_known(value)))
            elif _is_cells(value):
                if written or not (layout := self._layout(value)):
                    layout = self._layout(value := self._copy(value))
                    if argument.flags.writeable:  # so that the next call need not copy it too
                        argument[...] = value
                pointers.append(self._pass_array(value, 8, *layout))
            elif hint is Scratch or hint is Tiles:
                pointers.append(self._pass_array(value, 8, self._room(value), value.strides))
            elif written:
                raise Untraceable("a kernel writes to a plain array")
            else:
                self.owners.append(value := value.copy("K"))
                self._pass_array(value, value.itemsize, value.ctypes.data, value.strides)
        self.pointers |= dict.fromkeys(pointers, len(self.steps))
        self._note(machine.CALL, head, np.zeros(1, complex))

    def afford(self, values: int) -> None:
        """Refuse to go on if an operation on so many values would pass the budget."""
        if values > self._budget * self.batch:
            raise Untraceable("its arithmetic is large enough for NumPy to be as fast")

    def _note(self, operation: int, out: Any, operands: Cells, order: Any = "F") -> None:
        """Add an instruction for each set of operands, which lie along the last axis."""
        rows = np.zeros((*operands.shape[:-1], 4), complex, order)
        rows[..., 0], rows[..., 1 : 1 + operands.shape[-1]] = out, operands
        self.steps.append((operation, rows.reshape(-1, 4, order=order)))
        self._budget -= rows.size // 4

    def _first_replication(self, *operands: Any, spared: int = 0) -> tuple[int, Cells]:
        """Return the axis of the replications, and the first one's operands side by side.

        Every other must have the same constants, and its own values of the same variables. The last
        `spared` axes are not candidates.
        """
        shape = np.broadcast(*operands).shape
        self.afford(math.prod(shape))
        cells = np.empty((*shape, len(operands)), complex, "F")
        for j, operand in enumerate(operands):
            cells[..., j] = operand
        for axis, length in enumerate(shape[: len(shape) - spared]):
            if length == self.batch:
                lanes = cells.transpose(*range(axis), *range(axis + 1, cells.ndim), axis)
                first, bits = lanes[..., :1], lanes.real.view(np.int64)
                expected = first.imag + np.arange(length) * (first.imag > 0)
                if (lanes.imag == expected).all() and (bits == bits[..., :1]).all():
                    return axis, first[..., 0]
        raise Untraceable("it does not keep the replications apart, along an axis of their own")

    def _allocate(self, shape: tuple[int, ...]) -> Cells:
        """Return the cells of a new block, (batch, *shape)."""
        first, size = self.blocks[-1], self.batch * math.prod(shape)
        self.blocks.append(first + max(size, self.batch))
        cells: Cells = np.arange(first, first + size, dtype=complex) * 1j
        return cells.reshape((self.batch, *shape), order="F")

    def _copy(self, cells: Cells) -> Cells:
        if len(cells) != self.batch:
            raise Untraceable("a kernel takes a traced array without the replication first")
        if (cells == UNSET).all():
            return self._allocate(cells.shape[1:])
        return self.apply(machine.MULTIPLY_ADD, cells, 1, -0.0)

    def _layout(self, cells: Cells) -> Any:
        """Return the address and strides of cells that are evenly spaced in one block, or None."""
        if not (addresses := cells.imag).size:
            return self.blocks[0], [8] * cells.ndim
        steps = [np.diff(addresses, axis=axis) for axis in range(cells.ndim)]
        low, high = (bisect.bisect(self.blocks, end) for end in (addresses.min(), addresses.max()))
        if not (
            low == high > 0 and all((step == step.flat[:1]).all() for step in steps if step.size)
        ):
            return None
        return int(addresses.flat[0]), [8 * int(step.flat[0]) if step.size else 8 for step in steps]

    def _room(self, array: NDArray[Any]) -> int:
        """Return the address on the tape of a kernel's working space, which each run has anew."""
        owner = array if array.base is None else array.base
        if id(owner) not in self._rooms:
            self._rooms[id(owner)] = owner, self.blocks[-1]
            self.blocks.append(self.blocks[-1] + self.batch * (owner.size // self.batch + 1))
        packs = (array.ctypes.data - owner.ctypes.data) // (8 * WIDTH) if array.size else 0
        return int(self._rooms[id(owner)][1] + packs * WIDTH)

    def _pass_array(self, array: NDArray[Any], itemsize: int, address: int, strides: Any) -> int:
        """Add an array to the words as Numba holds one, and return the place of its address."""
        self.words += [0, 0, array.size, itemsize, address, *array.shape, *strides]
        return len(self.words) - 2 * array.ndim - 1


def _is_cells(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == complex


def _known(value: Any) -> Any:
    if _is_cells(value):
        raise Untraceable("a kernel's setting is drawn")
    return value
