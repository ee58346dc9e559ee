"""Reading one shard's chunks straight from its files, each checked against the index."""

import io
import os
from functools import cached_property, lru_cache
from pathlib import Path

import deflate
import numpy as np

from .allocation import reuse_freed_memory
from .arrays import ImageArray
from .checksums import Damage, FileCheck, check_size, chunk_checksum, read_checked, unreadable
from .layout import INDEX, STATISTICS
from .storage import Storage

MAX_OPEN_FILES = 64


class _OpenFile:
    """Closes when its last user lets go, so that no thread's read can lose its descriptor."""

    descriptor = -1

    def __init__(self, path: str) -> None:
        self.descriptor = os.open(path, os.O_RDONLY)

    def __del__(self, close=os.close) -> None:  # type: ignore[no-untyped-def]
        if self.descriptor >= 0:
            close(self.descriptor)


# One cap for all the caches of a process. Reads give their own offset, so forks can share these.
_open = lru_cache(MAX_OPEN_FILES)(_OpenFile)
close_files = _open.cache_clear


class ShardReader:
    def __init__(
        self,
        folder: Path,
        files: dict[str, FileCheck],
        storage: type[Storage],
        arrays: list[ImageArray],
    ) -> None:
        self._folder = folder
        self._files = files
        self._storage = storage
        self._arrays = arrays
        self._paths = [f"{folder}/{storage.file_of(array)}" for array in arrays]

    def check_sizes(self) -> None:
        for name in sorted({INDEX, *map(self._storage.file_of, self._arrays)}):
            check_size(self._folder / name, self._files[name])

    def intrinsics(self, row: int) -> list[float]:
        return self._index["intrinsics"][row].tolist()

    def statistics(self) -> dict[str, np.ndarray]:
        with np.load(self._small_file(STATISTICS)) as stored:
            return dict(stored)

    def read(self, row: int, position: int, out: np.ndarray | None) -> np.ndarray:
        reuse_freed_memory()
        array = self._arrays[position]
        if out is not None and not (
            out.dtype == array.dtype and out.nbytes == array.chunk_bytes and out.flags.carray
        ):
            raise ValueError(f"out must be a contiguous {array.dtype} array of {array.shape}")
        try:
            return self._read(row, position, out)
        except Damage:
            # The shard may have been repaired since its file was opened.
            close_files()
            return self._read(row, position, out)

    def _read(self, row: int, position: int, out: np.ndarray | None) -> np.ndarray:
        array, path = self._arrays[position], self._paths[position]
        offset, length, checksum = self._index["chunks"][row, position].tolist()
        try:
            file = _open(path)
            if array.deflated:
                chunk = os.pread(file.descriptor, length, offset)
                image = self._inflate(chunk, array)
            else:
                image = np.empty(array.shape, array.dtype) if out is None else out
                if os.preadv(file.descriptor, [image.data], offset) != array.chunk_bytes:
                    image = None
        except OSError as error:
            raise unreadable(path, error) from None
        if image is None or chunk_checksum(image.data) != checksum:
            raise Damage(path, f"is damaged at {array.name}[{row}], or changed after it was opened")
        if out is None or out is image:
            return image
        out.reshape(array.shape)[...] = image
        return out

    def _inflate(self, chunk: bytes, array: ImageArray) -> np.ndarray | None:
        try:
            content = self._storage.decompress(chunk, array.chunk_bytes)
            return np.frombuffer(content, array.dtype).reshape(array.shape)
        except (deflate.DeflateError, ValueError):
            return None

    @cached_property
    def _index(self) -> np.ndarray:
        return np.load(self._small_file(INDEX))

    def _small_file(self, name: str) -> io.BytesIO:
        return io.BytesIO(read_checked(self._folder / name, self._files[name]))
