"""What a storage format provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from .arrays import ImageArray

Chunk = bytes | memoryview
Column = list[str] | np.ndarray


class Storage(ABC):
    """Writes one shard's arrays into `folder`, a chunk at a time, for at most `capacity` samples.

    Chunks go in ready-made, so that reading one back needs only its file, offset and length.
    """

    def __init__(self, folder: Path, arrays: Sequence[ImageArray], capacity: int) -> None:
        self.folder = folder
        self.arrays = arrays
        self.capacity = capacity

    @staticmethod
    @abstractmethod
    def file_of(array: ImageArray) -> str:
        """The file that holds the array's chunks, within a shard's folder."""

    @staticmethod
    @abstractmethod
    def compress(image: memoryview) -> bytes: ...

    @staticmethod
    @abstractmethod
    def decompress(chunk: bytes, size: int) -> bytearray: ...

    @abstractmethod
    def append(self, chunks: Sequence[Chunk | None]) -> None:
        """Add one sample: a chunk for each array, or None to store nothing, which reads as 0."""

    @abstractmethod
    def finish(self, columns: Mapping[str, Column]) -> np.ndarray:
        """Add arrays of one small row a sample. Returns the chunks' offsets, samples × arrays."""

    @abstractmethod
    def close(self) -> None:
        """Release the files, finished or not."""
