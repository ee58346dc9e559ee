"""Batches in a fixed order, read ahead and sent to the device."""

import math
from collections.abc import Generator, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch

from panosynth.read_ahead import read_ahead
from panosynth.seeding import generator

from ..distributed import World
from .corpus import Item, Pool
from .examples import Example, Examples
from .objectives import Batch, Problem
from .recipe import Stage

MOST_WORKERS = 6


class Share(NamedTuple):
    """This rank's part of a global batch."""

    problem: Problem
    samples: int
    """In the whole batch, over all ranks."""


class Stream:
    """One stage's data. It keeps no position, so a run can resume with any number of ranks.

    Threads do the reading: it releases the GIL, and threads need no shared memory, catch no
    signals and leave no orphans.
    """

    def __init__(self, pool: Pool, examples: Examples, world: World, device: torch.device) -> None:
        self.pool, self.examples, self.world, self.device = pool, examples, world, device
        self.recipe = examples.recipe
        workers = self.recipe.runtime.workers
        if workers == "auto":
            # On the CPU, the network already keeps every core busy.
            workers = min(MOST_WORKERS, world.cores) if device.type == "cuda" else 0
        self.workers = workers
        self.settings: Stage = getattr(self.recipe, examples.stage)
        self.steps_per_epoch = math.ceil(len(pool.train) / self.recipe.batch_size)
        self.steps = self.settings.epochs * self.steps_per_epoch

    def training(self, epoch: int, start: int = 0) -> Generator[Share, None, None]:
        """The batches of an epoch under a full shuffle, after its first `start` samples."""
        items, size = self.pool.train, self.recipe.batch_size
        order = generator(self.recipe.seed, self.examples.stage, epoch).permutation(len(items))

        def read(offset: int) -> tuple[Batch, int]:
            chosen = [items[position] for position in order[offset : offset + size]]
            mine = self.world.share(chosen) or chosen[:1]
            rows = [row for item in mine for row in self.examples.for_training(item, epoch)]
            return self._collate(rows), len(chosen)

        for batch, samples in read_ahead(read, range(start, len(items), size), self.workers):
            problem = self._pose(batch)
            yield Share(problem if self.world.rank < samples else problem.unsupervised(), samples)

    def validation(self, size: int) -> Iterator[Problem]:
        """This rank's validation samples, unpadded, in batches of one cache each."""
        batches = []
        for _, group in groupby(self.world.share(self.pool.val), lambda item: item.feed):
            items = list(group)
            batches += [items[start : start + size] for start in range(0, len(items), size)]

        def read(items: list[Item]) -> Batch:
            return self._collate([self.examples.for_validation(item) for item in items])

        return map(self._pose, read_ahead(read, batches, self.workers))

    def specimen(self, samples: int) -> Problem:
        """A training batch of that many samples, for sizing and for early errors."""
        rows = self.examples.for_training(self.pool.train[0], 0)
        return self._pose(self._collate(rows * samples))

    def _collate(self, rows: list[Example]) -> Batch:
        if self.device.type == "cuda":
            # A new thread starts on GPU 0, where pinning could open a context for every rank.
            torch.cuda.set_device(self.device)
        rgb, sparse, rays, truth, wraps = zip(*rows, strict=True)
        if all(each is rays[0] for each in rays):
            rays = rays[:1]
        stack = self._stack
        return Batch(stack(rgb), stack(sparse), stack(rays), stack(truth), wraps[0])

    def _stack(self, arrays: Sequence[np.ndarray]) -> torch.Tensor:
        shape, dtype = (len(arrays), *arrays[0].shape), getattr(torch, arrays[0].dtype.name)
        stacked = torch.empty(shape, dtype=dtype, pin_memory=self.device.type == "cuda")
        np.stack(arrays, out=stacked.numpy())
        return stacked

    def _pose(self, batch: Batch) -> Problem:
        rgb, sparse, rays, truth = (part.to(self.device, non_blocking=True) for part in batch[:4])
        return self.examples.objective.pose(Batch(rgb, sparse, rays, truth, batch.wraps))
