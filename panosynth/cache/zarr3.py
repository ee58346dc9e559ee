"""A shard as a Zarr 3 group, each array one file in the `sharding_indexed` codec.

It is written to the specification directly: zarr-python takes several milliseconds a sample, and
would hold a whole shard in memory to write it.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import deflate
import numpy as np
from isal import isal_zlib

from .arrays import ImageArray
from .storage import Chunk, Column, Storage

GROUP = "data.zarr"
_LITTLE_ENDIAN = {"name": "bytes", "configuration": {"endian": "little"}}
_GZIP = {"name": "gzip", "configuration": {"level": 1}}
_GZIP_WRAPPER = 16 + isal_zlib.MAX_WBITS
_ABSENT = (2**64 - 1, 2**64 - 1)


def _only_chunk(name: str, dimensions: int) -> str:
    return f"{GROUP}/{name}/c" + ".0" * dimensions


def _counted(content: bytes) -> bytes:
    return len(content).to_bytes(4, "little") + content


class Zarr3(Storage):
    def __init__(self, folder: Path, arrays: Sequence[ImageArray], capacity: int) -> None:
        super().__init__(folder, arrays, capacity)
        for group in ("", "sparse"):
            self._describe(group, {"node_type": "group"})
        for array in arrays:
            (folder / GROUP / array.name).mkdir()
        self._files = [(folder / self.file_of(array)).open("wb") for array in arrays]
        self._places: list[list[tuple[int, int]]] = []

    @staticmethod
    def file_of(array: ImageArray) -> str:
        return _only_chunk(array.name, 1 + len(array.shape))

    @staticmethod
    def compress(image: memoryview) -> bytes:
        return isal_zlib.compress(image, 1, _GZIP_WRAPPER)

    @staticmethod
    def decompress(chunk: bytes, size: int) -> bytearray:
        return deflate.gzip_decompress(chunk, size)

    def append(self, chunks: Sequence[Chunk | None]) -> None:
        self._places.append(
            [
                _ABSENT if chunk is None else (file.tell(), file.write(chunk))
                for file, chunk in zip(self._files, chunks, strict=True)
            ]
        )

    def finish(self, columns: Mapping[str, Column]) -> np.ndarray:
        places = np.array(self._places, "<u8")
        for position, (array, file) in enumerate(zip(self.arrays, self._files, strict=True)):
            file.write(places[:, position].tobytes())
            file.close()
            sharding = {
                "chunk_shape": [1, *array.shape],
                "codecs": [_LITTLE_ENDIAN, _GZIP] if array.deflated else [_LITTLE_ENDIAN],
                "index_codecs": [_LITTLE_ENDIAN],
                "index_location": "end",
            }
            codec = {"name": "sharding_indexed", "configuration": sharding}
            self._describe_array(array.name, (len(places), *array.shape), array.dtype.name, codec)
        for name, column in columns.items():
            self._write_column(name, column)
        return places[..., 0]

    def close(self) -> None:
        for file in self._files:
            file.raw.close()  # Whatever is still buffered belongs to an abandoned shard.

    def _write_column(self, name: str, column: Column) -> None:
        if isinstance(column, list):
            self._describe_array(name, (len(column),), "string", {"name": "vlen-utf8"})
            texts = b"".join(_counted(text.encode()) for text in column)
            content, dimensions = len(column).to_bytes(4, "little") + texts, 1
        else:
            self._describe_array(name, column.shape, column.dtype.name, _LITTLE_ENDIAN)
            content, dimensions = column.tobytes(), column.ndim
        (self.folder / _only_chunk(name, dimensions)).write_bytes(content)

    def _describe_array(
        self, name: str, shape: tuple[int, ...], data_type: str, codec: Mapping[str, Any]
    ) -> None:
        metadata = {
            "node_type": "array",
            "shape": shape,
            "data_type": data_type,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": shape}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "fill_value": {"string": "", "bool": False}.get(data_type, 0),
            "codecs": [codec],
        }
        self._describe(name, metadata)

    def _describe(self, name: str, metadata: Mapping[str, Any]) -> None:
        node = self.folder / GROUP / name
        node.mkdir(exist_ok=True)
        (node / "zarr.json").write_text(json.dumps({"zarr_format": 3, **metadata}))
