"""Move packs between registers and arrays.

Arrays put the replication first. A tile is WIDTH successive replications: `load` takes one in a
single step where it is contiguous, and lane by lane from an array with any other strides.
"""

import math
from ctypes import addressof, c_char
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from simlab.kernels.jit import Array, intrinsic
from simlab.kernels.lanes import FLAGS, FLOATS, LANE_INDEX, WIDTH, call_llvm, repeat

SHORT = 16  # packs that one short loop hands to the next
_CACHE_LINE = 64


def keep_freed_memory() -> None:
    """Stop glibc from returning each batch's arrays to the system, only to fault them in again.

    It keeps freed blocks up to the size of the largest that it has yet seen freed, within 32 MB.
    """
    np.empty(31 * 2**20, np.uint8)


def empty(batch: int, *shape: int, like: Any = 0) -> Array:
    """Return an empty (batch, *shape) array in which replications lie side by side.

    It is traced if the value that it is `like` is.
    """
    if not isinstance(like, np.ndarray | int):
        return np.empty_like(like, float, shape=(batch, *shape))
    # It starts on a cache line, so that no register's worth straddles two.
    raw = np.empty(batch * math.prod(shape) + _CACHE_LINE // 8)
    return np.ndarray(
        (batch, *shape),
        float,
        raw,
        -addressof(c_char.from_buffer(raw.data)) % _CACHE_LINE,
        None,
        "F",
    )


def scratch(*shape: int) -> Array:
    """Return room for an array of packs."""
    return empty(WIDTH, *shape[::-1]).T


def tiles_for(batch: int, *shape: int) -> Array:
    """Return room for a (batch, *shape) array kept tile by tile, each tile in one piece."""
    return scratch(-(-batch // WIDTH), *shape)


def tiles_in(part: slice, tiles: Array) -> Array:
    """Return the tiles that hold a part of the batch, which starts on a tile."""
    return tiles if part.stop is None else tiles[part.start // WIDTH : -(-part.stop // WIDTH)]


@intrinsic
def packs(typing: Any, array: Any) -> Any:
    """View an array from `scratch` as an array of packs."""
    viewed = types.Array(FLOATS, array.ndim - 1, "C", aligned=False)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        source = context.make_array(array)(context, builder, args[0])
        view = context.make_array(viewed)(context, builder)
        populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=8 * WIDTH,
            meminfo=None,
        )
        return view._getvalue()

    return viewed(array), emit


@intrinsic
def short_list(typing: Any) -> Any:
    """Return room for SHORT packs, until the calling function returns."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        return cgutils.alloca_once(builder, FLOATS.vector, SHORT)

    return types.CPointer(FLOATS)(), emit


class _Tile:
    """The addresses of one tile's values at one position of an array."""

    def __init__(self, context: Any, builder: Any, kind: Any, array: Any, index: Any) -> None:
        fields = context.make_array(kind)(context, builder, array)
        tile, *position = cgutils.unpack_tuple(builder, index)
        batch = builder.extract_value(fields.shape, 0)
        self.context, self.builder, self.int = context, builder, batch.type
        self.stride, *strides = cgutils.unpack_tuple(builder, fields.strides)
        shared = builder.icmp_signed("==", batch, self.int(1))
        self.stride = builder.select(shared, self.int(0), self.stride)
        first = builder.mul(tile, self.int(WIDTH))
        left = builder.sub(batch, first)
        self.full = full = builder.icmp_signed(">=", left, self.int(WIDTH))
        self.count = builder.select(full, self.int(WIDTH), left)
        self.adjacent = builder.and_(full, builder.icmp_signed("==", self.stride, self.int(8)))
        self.first = self.start = self._step(fields.data, first, self.stride)
        for steps, stride in zip(position, strides, strict=True):
            self.start = self._step(self.start, steps, stride)
        self.whole = builder.bitcast(self.start, FLOATS.vector.as_pointer())

    def _step(self, address: Any, steps: Any, stride: Any) -> Any:
        raw = self.builder.bitcast(address, cgutils.voidptr_t)
        moved = self.builder.gep(raw, [self.builder.mul(steps, stride)])
        return self.builder.bitcast(moved, address.type)

    def used(self) -> Any:
        """Return which lanes lie within the batch."""
        count = self.context.cast(self.builder, self.count, types.intp, FLOATS)
        return self.builder.fcmp_ordered("<", LANE_INDEX, count)

    def prefetch(self) -> None:
        """Fetch a share of the next tile, such that reading a C-ordered one fetches all in order.

        The processor does not see a gather's needs coming.
        """
        builder, flag = self.builder, cgutils.int32_t
        here, first = (builder.ptrtoint(place, self.int) for place in (self.start, self.first))
        ahead = builder.add(self.stride, builder.sub(here, first))
        share = self._step(self.first, ahead, self.int(WIDTH))
        for line in range(8 * WIDTH // _CACHE_LINE):
            address = self._step(share, self.int(line), self.int(_CACHE_LINE))
            call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(flag, (0, 2, 1)))

    def gather(self) -> Any:
        """Return the pack, whatever the strides. Lanes past the batch's end repeat the first."""
        builder, numbers = self.builder, ir.VectorType(self.int, WIDTH)
        offsets = builder.mul(repeat(builder, self.stride), numbers(list(range(WIDTH))))
        offsets = builder.select(self.used(), offsets, numbers(None))
        places = builder.add(repeat(builder, builder.ptrtoint(self.start, self.int)), offsets)
        pointers = builder.inttoptr(places, ir.VectorType(self.start.type, WIDTH))
        arguments = pointers, cgutils.int32_t(1), FLAGS.vector(True), FLOATS.vector(None)
        name = f"llvm.masked.gather.v{WIDTH}f64.v{WIDTH}p0"
        return call_llvm(builder, name, FLOATS.vector, *arguments)


def _index(array: Any) -> Any:
    return types.UniTuple(types.intp, array.ndim)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Return the pack at `index`, a tuple (tile, ...). A batch of one serves every lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        tile = _Tile(context, builder, array, *args)
        pack = cgutils.alloca_once(builder, FLOATS.vector)
        with builder.if_else(tile.adjacent, likely=True) as (together, apart):
            with together:
                builder.store(builder.load(tile.whole, align=1), pack)
            with apart:
                first = builder.load(tile.start, align=1)
                builder.store(context.cast(builder, first, types.float64, FLOATS), pack)
                distinct = builder.icmp_signed("!=", tile.stride, tile.int(0))
                with cgutils.if_unlikely(builder, distinct):
                    tile.prefetch()
                    builder.store(tile.gather(), pack)
        return builder.load(pack)

    return FLOATS(array, _index(array)), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a pack at `index`, a tuple (tile, ...). Lanes past the batch's end are dropped.

    The array's replications must lie side by side, as they do in one from `empty`.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        tile = _Tile(context, builder, array, *args[:2])
        with builder.if_else(tile.full, likely=True) as (full, partial):
            with full:
                builder.store(args[2], tile.whole, align=1)
            with partial:
                arguments = args[2], tile.whole, cgutils.int32_t(1), tile.used()
                call_llvm(builder, f"llvm.masked.store.v{WIDTH}f64.p0", ir.VoidType(), *arguments)
        return context.get_dummy_value()

    return types.none(array, _index(array), FLOATS), emit
