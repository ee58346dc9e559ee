"""Memory for batches, reused once nothing refers to it in a loader's worker or in its parent.

Fresh shared memory costs a page fault for every 4 KB, which takes longer than reading the samples.
"""

import math
import os
import weakref
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import get_worker_info

MOST_BLOCKS = 8
ALIGNMENT = 64
LENT = 0
"""The byte of a block that is 1 from when a worker sends it until the receiver lets go."""
Layout = Mapping[str, tuple[tuple[int, ...], type[np.generic]]]
_forks = 0


class BlockBatch(dict[str, Any]):
    """Tensors that lie in one block, and reach another process without being copied."""

    block: Tensor
    layout: Layout
    placed: dict[str, Any]

    def __reduce__(self) -> tuple:
        return dict, (dict(self),)


class BatchMemory:
    def __init__(self) -> None:
        self._process = os.getpid()
        self._blocks: deque[tuple[Tensor, weakref.ref]] = deque(maxlen=MOST_BLOCKS)

    def __reduce__(self) -> tuple:
        return BatchMemory, ()

    def allocate(self, layout: Layout) -> BlockBatch:
        """Uninitialised tensors of the given shapes and types."""
        batch = BlockBatch()
        batch.block, batch.layout = self._free_block(_offsets(layout)[-1]), layout
        lease = batch.block.numpy()
        self._blocks.append((batch.block, weakref.ref(lease)))
        batch.update(_carve(lease, layout))
        batch.placed = {name: place_of(tensor) for name, tensor in batch.items()}
        return batch

    def _free_block(self, size: int) -> Tensor:
        if self._process != os.getpid():
            self._process = os.getpid()
            self._blocks.clear()
        # Taking each out to look at it keeps two threads from choosing the same one.
        with suppress(IndexError):
            for _ in range(len(self._blocks)):
                block, lease = self._blocks.popleft()
                if lease() is None and not block[LENT] and len(block) >= size:
                    return block
                self._blocks.append((block, lease))
        if get_worker_info() is None:
            block = torch.from_numpy(np.empty(size, np.uint8))
        else:
            block = torch.empty(0, dtype=torch.uint8).set_(torch.UntypedStorage._new_shared(size))
        block[LENT] = 0
        return block


def _offsets(layout: Layout) -> list[int]:
    offsets = [ALIGNMENT]
    for shape, dtype in layout.values():
        size = math.prod(shape) * np.dtype(dtype).itemsize
        offsets.append(offsets[-1] + math.ceil(size / ALIGNMENT) * ALIGNMENT)
    return offsets


def _carve(lease: np.ndarray, layout: Layout) -> dict[str, Tensor]:
    """Each tensor, and every view of it, keeps `lease` alive."""
    return {
        name: torch.from_numpy(np.ndarray(shape, dtype, lease, offset))
        for (name, (shape, dtype)), offset in zip(layout.items(), _offsets(layout), strict=False)
    }


def place_of(value: Any) -> Any:
    """Changes when a tensor is replaced or reshaped, but not when it is written to."""
    if isinstance(value, Tensor):
        return value.data_ptr(), value.shape, value.stride(), value.dtype
    return value if isinstance(value, str) else id(value)


def _send(batch: BlockBatch) -> tuple:
    """A batch that a collate function has rearranged, or sends twice, is copied as any other."""
    intact = all(place_of(batch.get(name)) == place for name, place in batch.placed.items())
    if not (intact and batch.block.is_shared()) or batch.block[LENT]:
        return batch.__reduce__()
    batch.block[LENT] = 1
    others = {name: None if name in batch.layout else value for name, value in batch.items()}
    return _receive, (batch.block, batch.layout, others)


def _receive(block: Tensor, layout: Layout, others: dict[str, Any]) -> dict[str, Any]:
    lease = block.numpy()
    weakref.finalize(lease, _give_back, block, _forks).atexit = False
    return others | _carve(lease, layout)


def _give_back(block: Tensor, forks_when_received: int) -> None:
    """After a fork two processes hold the batch, and neither knows when the other is done."""
    if _forks == forks_when_received:
        block.numpy()[LENT] = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(before=_count_fork)
ForkingPickler.register(BlockBatch, _send)
