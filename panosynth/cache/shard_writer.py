"""Encoding samples, and writing one shard's files."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..source import Frame, Record
from .arrays import image_arrays, index_dtype
from .checksums import chunk_checksum, file_check, json_checksum
from .documents import Receipt, Samples, Skipped
from .formats import FORMATS
from .layout import INDEX, RECEIPT, STATISTICS
from .origins import Origin
from .storage import Chunk, Column, Storage


@dataclass(frozen=True)
class Row:
    """All that is kept of a sample but its chunks."""

    record: Record
    origin: Origin
    has_depth: bool
    intrinsics: tuple[float, ...]
    lengths: list[int]
    checksums: list[int]
    """Of the decoded images, so that they depend on neither format nor compressor."""
    statistics: Mapping[str, np.ndarray]

    def contents(self) -> str:
        record = self.record
        return json_checksum(
            [record.id, record.scene, record.split, self.intrinsics, self.checksums]
        )


@dataclass(frozen=True)
class Encoded:
    row: Row
    chunks: list[Chunk | None]


class ShardWriter:
    """Streams samples into an empty folder, holding no more than one of them."""

    def __init__(self, folder: Path, settings: Mapping[str, Any], capacity: int) -> None:
        self._folder = folder
        self._capacity = capacity
        self._arrays = image_arrays(settings["size"], settings["patterns"])
        self._format = FORMATS[settings["format"]]
        self._storage: Storage | None = None
        self._rows: list[Row] = []
        self._skipped: list[Skipped] = []

    def encode(
        self,
        record: Record,
        origin: Origin,
        frame: Frame,
        sparse: Sequence[np.ndarray],
        statistics: Mapping[str, np.ndarray],
    ) -> Encoded:
        """Any thread may call this."""
        chunks: list[Chunk | None] = []
        checksums = []
        for array, image in zip(self._arrays, [frame.rgb, frame.depth, *sparse], strict=True):
            if image is None:
                chunks.append(None)
                checksums.append(0)
                continue
            if (image.shape, image.dtype) != (array.shape, array.dtype):
                raise TypeError(
                    f"{array.name} of {record.id} is {image.dtype} {image.shape}, "
                    f"not {array.dtype} {array.shape}"
                )
            content = np.ascontiguousarray(image).data.cast("B")
            chunks.append(self._format.compress(content) if array.deflated else content)
            checksums.append(chunk_checksum(content))
        intrinsics = tuple(map(float, frame.camera.intrinsics or (0, 0, 0, 0)))
        lengths = [0 if chunk is None else len(chunk) for chunk in chunks]
        has_depth = frame.depth is not None
        row = Row(record, origin, has_depth, intrinsics, lengths, checksums, statistics)
        return Encoded(row, chunks)

    def add(self, sample: Encoded | Skipped) -> None:
        if not isinstance(sample, Encoded):
            self._skipped.append(sample)
            return
        if self._storage is None:
            self._storage = self._format(self._folder, self._arrays, self._capacity)
        self._storage.append(sample.chunks)
        self._rows.append(sample.row)

    def finish(self, plan: str, number: int) -> Receipt:
        """A shard whose samples were all skipped holds only its receipt."""
        rows = self._rows
        samples: Samples = {
            "id": [row.record.id for row in rows],
            "scene": [row.record.scene for row in rows],
            "split": [row.record.split for row in rows],
            "has_depth": [row.has_depth for row in rows],
            "source": [row.origin.source for row in rows],
        }
        if self._storage is not None:
            self._write_tables(self._storage, samples)
        files = {
            path.relative_to(self._folder).as_posix(): file_check(path)
            for path in sorted(self._folder.rglob("*"))
            if path.is_file()
        }
        contents, stamps = [row.contents() for row in rows], [row.origin.stamp for row in rows]
        receipt = Receipt(plan, number, files, self._skipped, samples, contents, stamps)
        (self._folder / RECEIPT).write_text(receipt.text())
        return receipt

    def close(self) -> None:
        if self._storage is not None:
            self._storage.close()

    def _write_tables(self, storage: Storage, samples: Samples) -> None:
        rows = self._rows
        index = np.zeros(len(rows), index_dtype(len(self._arrays)))
        index["intrinsics"] = [row.intrinsics for row in rows]
        columns: dict[str, Column] = {
            "id": _as_utf8(samples["id"]),
            "scene": _as_utf8(samples["scene"]),
            "split": _as_utf8(samples["split"]),
            "has_depth": np.array(samples["has_depth"]),
            "intrinsics": np.ascontiguousarray(index["intrinsics"]),
        }
        index["chunks"][..., 0] = storage.finish(columns)
        index["chunks"][..., 1] = [row.lengths for row in rows]
        index["chunks"][..., 2] = np.array([row.checksums for row in rows], np.uint64)
        # Given a real file, numpy would write through C and lose the cause of a failure.
        np.save(buffer := io.BytesIO(), index)
        (self._folder / INDEX).write_bytes(buffer.getvalue())
        statistics: dict[str, Any] = {
            name: np.stack([row.statistics[name] for row in rows]) for name in rows[0].statistics
        }
        np.savez(self._folder / STATISTICS, **statistics)


def _as_utf8(texts: list[str]) -> list[str]:
    """Ids come from file names, which need not be valid UTF-8."""
    return [text.encode(errors="backslashreplace").decode() for text in texts]
