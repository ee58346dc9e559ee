"""A shard as one HDF5 file, with only the library's built-in gzip filter."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import deflate
import numpy as np
from isal import isal_zlib

from .arrays import ImageArray
from .storage import Chunk, Column, Storage

FILE = "data.h5"


class _ErrorKeepingFile(io.FileIO):
    """Keeps write errors from HDF5, which cannot close a file after one and may then crash."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error.with_traceback(None)
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.error else super().truncate(size)

    def raise_error(self) -> None:
        if self.error:
            raise self.error


class Hdf5(Storage):
    def __init__(self, folder: Path, arrays: Sequence[ImageArray], capacity: int) -> None:
        import h5py

        super().__init__(folder, arrays, capacity)
        self._disk = _ErrorKeepingFile(folder / FILE, "w+")
        self._file = h5py.File(self._disk, "w")
        self._text = h5py.string_dtype()
        self._datasets = [
            self._file.create_dataset(
                array.name,
                (capacity, *array.shape),
                array.dtype,
                chunks=(1, *array.shape),
                compression="gzip" if array.deflated else None,
                track_times=False,
            )
            for array in arrays
        ]
        self._count = 0

    @staticmethod
    def file_of(array: ImageArray) -> str:
        return FILE

    @staticmethod
    def compress(image: memoryview) -> bytes:
        return isal_zlib.compress(image, 1)

    @staticmethod
    def decompress(chunk: bytes, size: int) -> bytearray:
        return deflate.zlib_decompress(chunk, size)

    def append(self, chunks: Sequence[Chunk | None]) -> None:
        for array, dataset, chunk in zip(self.arrays, self._datasets, chunks, strict=True):
            if chunk is not None:
                dataset.id.write_direct_chunk((self._count, *(0 for _ in array.shape)), chunk)
                self._disk.raise_error()
        self._count += 1

    def finish(self, columns: Mapping[str, Column]) -> np.ndarray:
        offsets = np.zeros((self._count, len(self.arrays)), np.uint64)
        for position, dataset in enumerate(self._datasets):
            dataset.resize(self._count, axis=0)
            stored: list[Any] = []
            dataset.id.chunk_iter(stored.append)
            for chunk in stored:
                offsets[chunk.chunk_offset[0], position] = chunk.byte_offset
        for name, column in columns.items():
            dtype = self._text if isinstance(column, list) else column.dtype
            self._file.create_dataset(name, data=column, dtype=dtype, track_times=False)
        self._file.close()
        self._disk.raise_error()
        return offsets

    def close(self) -> None:
        with self._disk:
            self._file.close()
