"""A cache as a torch dataset, for training loops of your own."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset, default_collate
from torch.utils.data._utils.collate import default_collate_fn_map

from panosynth.cache import open_cache

from .batch_memory import BatchMemory, place_of


class CacheDataset(Dataset[dict[str, Any]]):
    """One split of a cache (None: all), with one pattern's sparse maps (None: the first).

    A sample is a dictionary of `id`, `rgb` (H×W×3 uint8), `depth` and `sparse` (H×W float32
    metres, 0 where missing) and, for pinhole frames, `intrinsics` (fx, fy, cx, cy). Values are
    as stored: the dataset's cap is `cache.max_depth`. `transform` takes each sample, and
    returns what the dataset gives in its place.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        split: str | None = "train",
        pattern: str | None = None,
        transform: Callable[[dict[str, Any]], Any] | None = None,
    ) -> None:
        self.cache = open_cache(path, split, pattern)
        self._transform = transform
        self._memory = BatchMemory()

    def __len__(self) -> int:
        return len(self.cache)

    def __getitem__(self, index: int) -> dict[str, Any]:
        cache = self.cache
        sample = {
            "rgb": torch.from_numpy(cache.read_rgb(index)),
            "depth": torch.from_numpy(cache.read_depth(index)),
            "sparse": torch.from_numpy(cache.read_sparse(index)),
            "id": cache.ids[index],
        }
        if not cache.panoramic:
            sample["intrinsics"] = torch.tensor(cache.camera(index).intrinsics)
        return self._transform(sample) if self._transform else sample

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        """What a DataLoader calls. The samples are read straight into the rows of their batch."""
        if self._transform or type(self).__getitem__ is not CacheDataset.__getitem__:
            return [self[index] for index in indices]
        cache, shape = self.cache, (len(indices), *self.cache.size[::-1])
        batch = self._memory.allocate(
            {
                "rgb": ((*shape, 3), np.uint8),
                "depth": (shape, np.float32),
                "sparse": (shape, np.float32),
            }
        )
        rgb, depth, sparse = (tensor.numpy() for tensor in batch.values())
        for row, index in enumerate(indices):
            cache.read_rgb(index, out=rgb[row])
            cache.read_depth(index, out=depth[row])
            cache.read_sparse(index, out=sparse[row])
        batch["id"] = [cache.ids[index] for index in indices]
        if not cache.panoramic:
            batch["intrinsics"] = torch.tensor([cache.camera(i).intrinsics for i in indices])
        return [_Row(batch, row) for row in range(len(indices))]


class _Row(dict[str, Any]):
    """A sample that knows the batch in which it already lies."""

    def __init__(self, batch: dict[str, Any], row: int) -> None:
        super().__init__({name: values[row] for name, values in batch.items()})
        self.batch, self.row, self._placed = batch, row, self._places()

    def __reduce__(self) -> tuple:
        return dict, (dict(self),)

    def is_row(self, batch: dict[str, Any], row: int) -> bool:
        return self.batch is batch and self.row == row and self._places() == self._placed

    def _places(self) -> dict[str, Any]:
        return {name: place_of(value) for name, value in self.items()}


def _collate(rows: Sequence[_Row], **_: Any) -> dict[str, Any]:
    """torch's default collate would copy the rows into a second batch."""
    batch = rows[0].batch
    whole = len(rows) == len(batch["id"]) and all(
        isinstance(sample, _Row) and sample.is_row(batch, row) for row, sample in enumerate(rows)
    )
    return batch if whole else default_collate([dict(sample) for sample in rows])


default_collate_fn_map[_Row] = _collate
